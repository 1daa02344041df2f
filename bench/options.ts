import { Command, InvalidArgumentError } from 'commander';
import { readQueries, type Query } from './queries.js';
import { shapeQueries, type ShapeQuery } from './shapes/queries.js';

export interface Options {
  readonly rows: number;
  readonly seed: number;
  readonly core: readonly Query[];
  readonly dashboards: readonly Query[];
  readonly shapes: readonly ShapeQuery[];
  readonly suites: readonly Suite[];
  readonly chart?: string;
  readonly trino: boolean;
  readonly dynamic: boolean;
  readonly quick: boolean;
}

const usualSuites = ['core', 'dashboards', 'lookups', 'search'] as const;
const allSuites = [...usualSuites, 'shapes', 'interfaces', 'hive', 'export', 'catalog', 'loader', 'sink'] as const;

export type Suite = (typeof allSuites)[number];

function positive(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 to 999999999, in plain digits.');
}

function someOf(known: readonly string[]): (text: string) => string[] {
  return (text) => {
    const names = text.split(',').map((name) => name.trim());
    if (names.every((name) => known.includes(name))) return names;
    throw new InvalidArgumentError(`Choose from ${known.join(', ')}.`);
  };
}

export function parseOptions(): Options {
  const all = { core: readQueries('core'), dashboards: readQueries('dashboards'), shapes: shapeQueries };
  const names = Object.values(all)
    .flat()
    .map(({ name }) => name);
  const command = new Command('npm run bench --')
    .description(
      'Times elastigres beside Trino and PostgreSQL. Starts its own servers, unless ES_URL or PG_URL is set.',
    )
    .option('--suite <names>', `any of ${allSuites.join(', ')}, with commas between`, someOf(allSuites), [
      ...usualSuites,
    ])
    .option('--only <names>', 'only these queries, with commas between', someOf(names))
    .option('--rows <number>', 'rows in weblogs, and records in the topic', positive, 1_000_000)
    .option('--seed <number>', 'seed of the generated rows', positive, 1)
    .option('--dynamic', 'also time a dynamically mapped copy of the indices', false)
    .option('--chart <file>', 'draw the speed-ups over Trino as an SVG')
    .option('--no-trino', 'leave Trino out')
    .option('--quick', 'check the answers, but time each query only once', false)
    .parse();
  const { suite, only, ...flags } = command.opts<
    Omit<Options, 'suites' | keyof typeof all> & { suite: Suite[]; only?: string[] }
  >();
  const isChosen = ({ name }: Query) => only?.includes(name) ?? true;
  const queries = {
    core: all.core.filter(isChosen),
    dashboards: all.dashboards.filter(isChosen),
    shapes: all.shapes.filter(isChosen),
  };
  const suites = only
    ? suite.filter((name) => Object.entries(queries).some(([own, list]) => own === name && list.length > 0))
    : suite;
  if (suites.length === 0) command.error('error: no query named by --only is in the chosen --suite.');
  return { ...flags, ...queries, suites };
}
