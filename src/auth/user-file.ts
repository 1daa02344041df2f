// A line of the file is a user's name, a colon and a verifier; or it is blank, or starts with #.
import { mkdirSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { lock } from 'proper-lockfile';
import { exists, readTextFile } from '../config/text-file.js';
import { writePrivateFile } from './private-file.js';
import { formatVerifier, parseVerifier, type Verifier } from './verifier.js';

export interface Users {
  readonly verifiers: ReadonlyMap<string, Verifier>;
  /** One for each line that was passed over. They never quote it, since it may hold a password. */
  readonly problems: readonly string[];
}

const NAME_BYTES = 63;
const LOCK_RETRIES = { retries: 50, minTimeout: 20, maxTimeout: 300 };

export function checkUserName(name: string): void {
  if (name === '' || Buffer.byteLength(name) > NAME_BYTES)
    throw new Error(`a user's name must take 1 to ${NAME_BYTES} bytes.`);
  if (name !== name.trim() || /^(#|pg_)|[\p{Cc}\p{Zl}\p{Zp}]/u.test(name))
    throw new Error(
      "a user's name cannot start with # or pg_, start or end with a space, or hold a control character.",
    );
}

function linesOf(text: string): string[] {
  return text.split(/\r\n?|\n/).map((line) => line.trim());
}

function parseLine(line: string): { name?: string; verifier?: Verifier } {
  const [, name, verifier = ''] = /^([^#].*):(SCRAM-SHA-256\$.*)$/.exec(line) ?? [];
  return { name, verifier: parseVerifier(verifier) };
}

export function parseUsers(file: string, text: string): Users {
  const verifiers = new Map<string, Verifier>();
  const problems: string[] = [];
  for (const [index, line] of linesOf(text).entries()) {
    if (line === '' || line.startsWith('#')) continue;
    const { name, verifier } = parseLine(line);
    const place = `${file}:${index + 1}:`;
    if (name === undefined || !verifier)
      problems.push(`${place} expected NAME:SCRAM-SHA-256$..., as "elastigres user add" writes it.`);
    else if (verifiers.has(name)) problems.push(`${place} this user is already on an earlier line.`);
    else verifiers.set(name, verifier);
  }
  return { verifiers, problems };
}

export function readUserText(file: string): string {
  if (!exists(file)) throw new Error(`${file} does not exist. Make it with "elastigres user add NAME".`);
  return readTextFile(file);
}

/** Throws at the first bad line. */
export function readUsers(file: string): Users['verifiers'] {
  const { verifiers, problems } = parseUsers(file, readUserText(file));
  if (problems.length > 0) throw new Error(problems[0]);
  return verifiers;
}

/** Adds, replaces or, given no verifier, removes a user, and says whether there was one. Comments are kept. */
export async function writeUser(path: string, name: string, verifier: Verifier | undefined): Promise<boolean> {
  if (verifier) mkdirSync(dirname(path), { recursive: true });
  const file = verifier && !exists(path) ? path : realpathSync(path);
  const unlock = await lock(file, { realpath: false, retries: LOCK_RETRIES });
  try {
    const hasFile = exists(file);
    const wasThere = hasFile && readUsers(file).has(name);
    const lines = hasFile ? linesOf(readUserText(file)).filter((line) => line && parseLine(line).name !== name) : [];
    if (verifier) lines.push(`${name}:${formatVerifier(verifier)}`);
    writePrivateFile(file, lines.map((line) => `${line}\n`).join(''));
    return wasThere;
  } finally {
    await unlock();
  }
}
