import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';

/** Reads UTF-8, with or without a byte order mark. */
export function readTextFile(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const cause = error instanceof TypeError ? 'it is not UTF-8 text. Save it as UTF-8' : (error as Error).message;
    throw new Error(`cannot read ${file}: ${cause}.`);
  }
}

/** In order of name, without hidden files. A directory that does not exist has none. */
export function filesIn(directory: string, extension: string): string[] {
  return (existsSync(directory) ? readdirSync(directory) : [])
    .filter((name) => !name.startsWith('.') && extname(name).toLowerCase() === extension)
    .sort()
    .map((name) => join(directory, name));
}
