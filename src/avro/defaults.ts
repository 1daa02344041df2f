import { isObject } from '../bytes/json.js';
import type { AvroField, AvroType } from './contract.js';
import { AvroOutput } from './output.js';
import { MAX_DEPTH } from './schema.js';

const NOT_FINITE: readonly unknown[] = ['NaN', 'Infinity', '-Infinity'];
const out = new AvroOutput();

function writeInteger(json: unknown, bits: number): boolean {
  if (typeof json !== 'bigint' && !Number.isInteger(json)) return false;
  const value = BigInt(json as number | bigint);
  out.long(BigInt.asIntN(bits, value));
  return BigInt.asIntN(bits, value) === value;
}

/** False if the JSON is no value of the type. */
function write(type: AvroType, json: unknown, depth: number): boolean {
  if (depth > MAX_DEPTH) return false;
  switch (type.kind) {
    case 'null':
      return json === null;
    case 'boolean':
      out.byte(Number(json === true));
      return typeof json === 'boolean';
    case 'int':
      return writeInteger(json, 32);
    case 'long':
      return writeInteger(json, 64);
    case 'float':
    case 'double':
      if (typeof json !== 'number' && typeof json !== 'bigint' && !NOT_FINITE.includes(json)) return false;
      out[type.kind](Number(json));
      return true;
    case 'string':
    case 'bytes':
      if (typeof json === 'string') out.sized(Buffer.from(json, type.kind === 'bytes' ? 'latin1' : 'utf8'));
      return typeof json === 'string';
    case 'fixed':
      if (typeof json === 'string') out.append(Buffer.from(json, 'latin1'));
      return typeof json === 'string' && json.length === type.size;
    case 'enum':
      out.integer(type.symbols.indexOf(json as string));
      return type.symbols.includes(json as string);
    case 'union': {
      const start = out.length;
      return type.branches.some((branch, index) => {
        out.length = start;
        out.integer(index);
        return write(branch, json, depth + 1);
      });
    }
    case 'array':
      return Array.isArray(json) && writeItems(json, (item) => write(type.items, item, depth + 1));
    case 'map':
      if (!isObject(json)) return false;
      return writeItems(Object.keys(json), (key) => {
        out.text(key);
        return write(type.values, json[key], depth + 1);
      });
    case 'record':
      if (!isObject(json)) return false;
      return type.fields.every((field) =>
        write(field.type, Object.hasOwn(json, field.name) ? json[field.name] : field.default, depth + 1),
      );
  }
}

function writeItems<Item>(items: readonly Item[], writeItem: (item: Item) => boolean): boolean {
  if (items.length > 0) out.integer(items.length);
  const isValid = items.every(writeItem);
  out.byte(0);
  return isValid;
}

/** The bytes of a field's default, or undefined if it has none that fits its type. */
export function encodeDefault(field: AvroField): Buffer | undefined {
  let isValid = false;
  const bytes = out.collect(() => (isValid = write(field.type, field.default, 0)));
  return isValid ? bytes : undefined;
}
