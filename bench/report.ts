/** NaN stands for a failure, and undefined for nothing to time. */
export function formatTime(milliseconds: number | undefined): string {
  if (milliseconds === undefined) return '';
  return Number.isNaN(milliseconds) ? 'FAILED' : milliseconds.toFixed(milliseconds < 100 ? 1 : 0);
}

export function formatRatio(ratio: number): string {
  return Number.isNaN(ratio) ? '' : `${ratio.toFixed(ratio < 10 ? 2 : ratio < 100 ? 1 : 0)}x`;
}

/** Prints the heading of a table, and returns what prints a line of it. */
export function tablePrinter(
  title: string,
  headings: readonly string[],
  labelWidth = 24,
): (label: string, cells: readonly string[]) => void {
  const print = (label: string, cells: readonly string[]) =>
    console.log((label.padEnd(labelWidth) + cells.map((cell) => cell.padStart(12)).join('')).trimEnd());
  console.log();
  print(title, headings);
  return print;
}
