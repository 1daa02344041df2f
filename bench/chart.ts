import { formatRatio } from './report.js';

export interface Bar {
  readonly label: string;
  /** How many times as fast as the rival. */
  readonly speedUp: number;
  readonly note: string;
}

const WIDTH = 760;
const ROW = 22;
const TOP = 62;
const [LEFT, RIGHT] = [160, 570];
const STYLE = `text { font: 13px sans-serif; fill: #57606a } .strong { font-weight: bold; fill: #24292f }
rect { fill: #336791 } line { stroke: #d0d7de } .paper { fill: #fff }`;

const escaped = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const text = (x: number, y: number, content: string, attributes = '') =>
  `<text x="${x.toFixed(0)}" y="${y}" ${attributes}>${escaped(content)}</text>`;

/** An SVG of bars on a logarithmic scale, which start at 1x. */
export function drawSpeedUps(title: string, bars: readonly Bar[]): string {
  const powers = bars.map(({ speedUp }) => Math.log10(speedUp));
  const [least, most] = [Math.floor(Math.min(0, ...powers)), Math.max(1, ...powers)];
  const xOf = (power: number) => LEFT + ((RIGHT - LEFT - 50) * (power - least)) / (most - least);
  const bottom = TOP + ROW * bars.length;
  const grid = Array.from({ length: Math.floor(most) - least + 1 }, (_, i) => {
    const x = xOf(least + i).toFixed(0);
    const label = text(Number(x), TOP - 10, `${10 ** (least + i)}x`, 'text-anchor="middle"');
    return `<line x1="${x}" y1="${TOP - 4}" x2="${x}" y2="${bottom}"/>${label}`;
  });
  const rows = bars.map(({ label, speedUp, note }, i) => {
    const y = TOP + ROW * i;
    const [from, to] = [xOf(Math.min(0, powers[i]!)), xOf(Math.max(0, powers[i]!))];
    return [
      text(LEFT - 10, y + 15, label, 'text-anchor="end"'),
      `<rect x="${from.toFixed(0)}" y="${y + 3}" width="${(to - from).toFixed(0)}" height="${ROW - 6}"/>`,
      text(to + 6, y + 15, formatRatio(speedUp), 'class="strong"'),
      text(WIDTH - 16, y + 15, note, 'text-anchor="end"'),
    ].join('');
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${bottom + 12}" role="img">
<title>${escaped(title)}</title>
<style>${STYLE}</style>
<rect class="paper" width="${WIDTH}" height="${bottom + 12}"/>
${text(16, 24, title, 'class="strong"')}
${[...grid, ...rows].join('\n')}
</svg>
`;
}
