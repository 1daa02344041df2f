// Reading the files that users write. Each failure names the file, the cause and the way out.
import { isUtf8 } from 'node:buffer';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';

const FILE_PROBLEMS: Readonly<Record<string, string>> = {
  ENOENT: 'does not exist. Check the path',
  EACCES: 'is closed to this user. Check its owner and mode, and those of the directories above it',
  EROFS: 'is on a read-only file system. Choose another place',
  ENOSPC: 'is on a full disk. Free some space',
  EISDIR: 'is a directory. Name a file',
  ENOTDIR: 'has a file where a directory should be. Check the path',
};

/** A sentence for an error of the file system. Any other error gives its own message. */
export function fileProblem(error: unknown, file?: string): string {
  const { code = '', path = file, message } = error as NodeJS.ErrnoException;
  return path !== undefined && Object.hasOwn(FILE_PROBLEMS, code) ? `${path} ${FILE_PROBLEMS[code]}.` : message;
}

function explained<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw new Error(fileProblem(error, path));
  }
}

/** A broken link counts, and a closed directory throws: settings behind either must not pass for absent. */
export function exists(path: string): boolean {
  return explained(path, () => lstatSync(path, { throwIfNoEntry: false }) !== undefined);
}

export function readBytes(file: string): Buffer {
  return explained(file, () => readFileSync(file));
}

/** Reads UTF-8, with or without a byte order mark. */
export function readTextFile(file: string): string {
  const bytes = readBytes(file);
  // ASCII that was saved as UTF-16 would pass for UTF-8, with a NUL after each letter.
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${file} is not UTF-8 text. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes);
}

/** In order of name, without hidden files. A directory that does not exist has none. */
export function filesIn(directory: string, extension: string): string[] {
  return (exists(directory) ? explained(directory, () => readdirSync(directory)) : [])
    .filter((name) => !name.startsWith('.') && extname(name).toLowerCase() === extension)
    .sort()
    .map((name) => join(directory, name));
}
