import { digest } from '../bytes/digest.js';

const MAX_NAME_BYTES = 63;
const HASH_LENGTH = 6;

function cut(name: string, bytes: number): string {
  if (Buffer.byteLength(name) <= bytes) return name;
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(bytes)).read);
}

/** The SQL name for each of a set of names: cut as PostgreSQL cuts it, with a hash where two would collide. */
export function sqlNames(names: readonly string[]): Map<string, string> {
  const shortened = names.map((name) => [name, cut(name.replaceAll('\0', '\ufffd'), MAX_NAME_BYTES)] as const);
  const uses = new Map<string, number>();
  for (const [, short] of shortened) uses.set(short, (uses.get(short) ?? 0) + 1);
  return new Map(
    shortened.map(([name, short]) => {
      if (short === name || uses.get(short) === 1) return [name, short];
      return [name, `${cut(short, MAX_NAME_BYTES - HASH_LENGTH - 1)}_${digest(name).slice(0, HASH_LENGTH)}`];
    }),
  );
}

/** A cut drops a whole character, which has up to four bytes. */
export function mayBeCut(sqlName: string): boolean {
  return Buffer.byteLength(sqlName) > MAX_NAME_BYTES - 4;
}

export function compareBytes(a: string, b: string): number {
  return /[\ud800-\uffff]/.test(a) && /[\ud800-\uffff]/.test(b)
    ? Buffer.compare(Buffer.from(a), Buffer.from(b))
    : Number(a > b) - Number(a < b);
}

/** As the cluster matches names, where a star stands for anything. */
export function matchesPattern(pattern: string, name: string): boolean {
  return new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`, 's').test(name);
}
