function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let line = 0; line < a.length; line++) {
    const row = [line + 1];
    for (let column = 0; column < b.length; column++)
      row.push(Math.min(row[column]! + 1, above[column + 1]! + 1, above[column]! + (a[line] === b[column] ? 0 : 1)));
    above = row;
  }
  return above[b.length]!;
}

const MAX_EDITS = 3;
const bare = (name: string): string => name.toLowerCase().replaceAll(/[-_.]/g, '');

/** The known name that a wrong one was probably meant to be: one that is spelt much like it, or that it ends. */
export function likelyName(wrong: string, known: readonly string[]): string | undefined {
  const given = bare(wrong);
  let best: string | undefined;
  let limit = Math.min(MAX_EDITS, Math.ceil(given.length / 3));
  for (const name of known) {
    const distance = Math.abs(bare(name).length - given.length) > limit ? Infinity : editDistance(given, bare(name));
    if (distance <= limit) [best, limit] = [name, distance - 1];
  }
  const ending = bare(wrong.slice(wrong.lastIndexOf('.') + 1));
  return best ?? known.find((name) => bare(name.slice(name.lastIndexOf('.') + 1)) === ending);
}
