import { Properties, type PropertyNode } from 'properties-file/parser';
import { likelyName } from './spelling.js';
import { readTextFile } from './text-file.js';
import { InvalidValue, readSetting, type Readers, type Values } from './values.js';

export interface PropertyFile<Known extends Readers> {
  readonly values: Values<Known>;
  /** The start of a message about a key: the file, the line and the key. */
  readonly placeOf: (key: string) => string;
}

const VARIABLE = /\$\{ENV:([\w-]+)\}/g;

/** The keys and values of a Java properties file, with their lines. */
export function propertiesIn(file: string): PropertyNode[] {
  return new Properties(readTextFile(file)).nodes.filter((node) => node.type === 'property');
}

function unknownKey({ key, value }: PropertyNode, known: readonly string[]): string {
  const likely = likelyName(key, known);
  if (likely) return `unknown key ${JSON.stringify(key)}. Did you mean ${likely}?`;
  // It may be a password that has slipped off its line.
  if (!/^[a-z][\w-]*(\.[\w-]+)+$/i.test(key) || value === '')
    return 'unknown key, or the rest of the line above. Each line is key=value, or a comment that starts with #.';
  return `unknown key ${JSON.stringify(key)}. The keys are ${known.join(', ')}.`;
}

/** Puts in each `${ENV:NAME}`. What comes from the environment is never quoted in an error. */
function readExpanded(text: string, read: (text: string) => unknown, env: NodeJS.ProcessEnv): unknown {
  if (/\$\{env:/i.test(text.replaceAll(VARIABLE, ''))) throw new InvalidValue('must name a variable as ${ENV:NAME}');
  const expanded = text.replaceAll(VARIABLE, (_, name: string) => {
    const value = env[name];
    if (value === undefined) throw new InvalidValue(`needs the environment variable ${name}, which is not set`);
    return value;
  });
  try {
    return read(expanded.trim());
  } catch (error) {
    if (!(error instanceof InvalidValue) || expanded === text) throw error;
    throw new InvalidValue(error.message.replace(/, not ".*/s, () => `, not the value of ${text}`));
  }
}

/** Reads a Java properties file in which each key is known and is set once. `readerOfOther` may know further keys. */
export function readPropertyFile<Known extends Readers>(
  file: string,
  readers: Known,
  env = process.env,
  readerOfOther?: (key: string) => Readers[string] | undefined,
): PropertyFile<Known> {
  const values: Record<string, unknown> = {};
  const lines = new Map<string, number>();
  const placeOf = (key: string): string => `${file}:${lines.has(key) ? `${lines.get(key)}:` : ''} ${key}`;
  for (const node of propertiesIn(file)) {
    const { key, value, startingLineNumber: line } = node;
    const read = Object.hasOwn(readers, key) ? readers[key] : readerOfOther?.(key);
    if (!read) throw new Error(`${file}:${line}: ${unknownKey(node, Object.keys(readers))}`);
    if (lines.has(key))
      throw new Error(`${file}:${line}: ${key} is already set on line ${lines.get(key)}. Remove one of them.`);
    lines.set(key, line);
    values[key] = readSetting(placeOf(key), value, (text) => readExpanded(text, read, env));
  }
  return { values: values as Values<Known>, placeOf };
}

/** The value of a setting that has two names. */
export function eitherOf<Known extends Readers, Key extends keyof Known & string>(
  { values, placeOf }: PropertyFile<Known>,
  one: Key,
  other: Key,
): Values<Known>[Key] {
  if (values[one] !== undefined && values[other] !== undefined && values[one] !== values[other])
    throw new Error(`${placeOf(other)} is another name for ${one}, which has another value. Remove one of them.`);
  return values[one] ?? values[other];
}
