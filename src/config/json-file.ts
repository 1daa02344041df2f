import { parseTree, printParseErrorCode, type Node, type ParseError } from 'jsonc-parser';
import { likelyName } from './spelling.js';
import { readTextFile } from './text-file.js';
import { readSetting, type Readers, type Values } from './values.js';

/** A JSON file of settings, whose errors name the line. Comments and trailing commas are allowed. */
export class JsonFile {
  readonly root: Node;
  readonly #text: string;

  constructor(readonly path: string) {
    this.#text = readTextFile(path);
    const errors: ParseError[] = [];
    const root = parseTree(this.#text, errors, { allowTrailingComma: true });
    const [first] = errors;
    if (first || !root) {
      const cause = first ? printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&') : 'empty';
      throw new Error(`${this.placeOf(first ?? { offset: 0 })}: it is not valid JSON: ${cause.toLowerCase()}.`);
    }
    this.root = root;
  }

  placeOf({ offset }: { readonly offset: number }): string {
    return `${this.path}:${this.#text.slice(0, offset).split('\n').length}`;
  }

  /** The members of an object in which each key is known and is set once. A null counts as unset. */
  members<Key extends string>(object: Node, keys: readonly Key[]): Map<Key, Node> {
    if (object.type !== 'object') throw new Error(`${this.placeOf(object)}: expected an object in { }.`);
    const members = new Map<Key, Node>();
    for (const [name, value] of object.children!.map(({ children }) => children as [Node, Node])) {
      const key = keys.find((known) => known === name.value);
      const place = this.placeOf(name);
      if (!key) {
        const likely = likelyName(String(name.value), keys);
        const advice = likely ? `Did you mean "${likely}"?` : `The keys are ${keys.join(', ')}.`;
        throw new Error(`${place}: unknown key ${JSON.stringify(name.value)}. ${advice}`);
      }
      if (members.has(key)) throw new Error(`${place}: "${key}" is set twice. Remove one of them.`);
      if (value.type !== 'null') members.set(key, value);
    }
    return members;
  }

  /** Numbers and booleans may be quoted. */
  scalars<Known extends Readers>(members: ReadonlyMap<string, Node>, readers: Known): Values<Known> {
    const values = Object.entries(readers).flatMap(([key, read]) => {
      const node = members.get(key);
      if (!node) return [];
      const origin = `${this.placeOf(node)}: "${key}"`;
      if (node.children) throw new Error(`${origin} must be a single value, not an ${node.type}.`);
      return [[key, readSetting(origin, String(node.value), read)]];
    });
    return Object.fromEntries(values) as Values<Known>;
  }
}
