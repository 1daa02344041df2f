// The small JSON files in which the sink keeps its state. docs/sink-files.md describes each.
import { isObject } from '../../bytes/json.js';
import { failedWith, type FileSystem } from '../../hdfs/contract.js';
import { listIfAny, readWhole } from '../../hdfs/files.js';
import { SinkFailure } from '../contract.js';

const FORMAT = 1;

export function documentText(content: object): string {
  return `${JSON.stringify({ format: FORMAT, ...content })}\n`;
}

/** Undefined if there is no such file. */
export async function readDocument<Content>(
  files: FileSystem,
  path: string,
  isValid: (json: Record<string, unknown>) => boolean,
): Promise<Content | undefined> {
  let json: unknown;
  try {
    json = JSON.parse((await readWhole(files, path)).toString());
  } catch (error) {
    if (failedWith(error, 'not-found')) return undefined;
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (isObject(json) && json.format === FORMAT && isValid(json)) return json as Content;
  const isNewer = isObject(json) && Number(json.format) > FORMAT;
  throw new SinkFailure(`${files.urlOf(path)} ${isNewer ? 'was written by a later release' : 'is damaged'}.`);
}

export function numberedPath(directory: string, number: number): string {
  return `${directory}/${String(number).padStart(12, '0')}.json`;
}

/** In rising order. */
export async function listNumbers(files: FileSystem, directory: string): Promise<number[]> {
  const names = (await listIfAny(files, directory)).map(({ name }) => name);
  return names.filter((name) => /^\d{12}\.json$/.test(name)).map((name) => parseInt(name, 10));
}
