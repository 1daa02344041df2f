import { readFileSync } from 'node:fs';
import { Properties, type PropertyNode } from 'properties-file/parser';
import { readSetting } from './values.js';

type Readers = Readonly<Record<string, (text: string) => unknown>>;
export type Values<Known extends Readers> = { [Key in keyof Known]?: ReturnType<Known[Key]> };

function parse(file: string): PropertyNode[] {
  try {
    const text = new TextDecoder().decode(readFileSync(file));
    if (text.includes('\0')) throw new Error('it is not UTF-8 text. Save it as UTF-8');
    return new Properties(text).nodes.filter((node) => node.type === 'property');
  } catch (error) {
    throw new Error(`cannot read ${file}: ${(error as Error).message}.`);
  }
}

/** Reads a Java properties file in which each key is known and is set once. */
export function readProperties<Known extends Readers>(file: string, readers: Known): Values<Known> {
  const values: Record<string, unknown> = {};
  const lines = new Map<string, number>();
  for (const { key, value, startingLineNumber: line } of parse(file)) {
    const place = `${file}:${line}:`;
    const read = Object.hasOwn(readers, key) ? readers[key] : undefined;
    if (!read)
      throw new Error(`${place} unknown key ${JSON.stringify(key)}. The keys are ${Object.keys(readers).join(', ')}.`);
    if (lines.has(key))
      throw new Error(`${place} ${key} is already set on line ${lines.get(key)}. Remove one of them.`);
    lines.set(key, line);
    values[key] = readSetting(`${place} ${key}`, value, read);
  }
  return values as Values<Known>;
}
