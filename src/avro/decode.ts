import type { AvroType, AvroValue } from './contract.js';
import type { AvroInput } from './input.js';
import { withoutNull } from './schema.js';

export type Decode = (input: AvroInput) => AvroValue;

const records = new WeakMap<AvroType, Decode>();

/** Bytes and fixed values share the input's memory. */
export function compileDecode(type: AvroType): Decode {
  switch (type.kind) {
    case 'null':
      return () => null;
    case 'boolean':
      return (input) => input.boolean();
    case 'int':
      return (input) => input.int();
    case 'long':
      return (input) => input.long();
    case 'float':
      return (input) => input.float();
    case 'double':
      return (input) => input.double();
    case 'bytes':
      return (input) => input.buffer();
    case 'string':
      return (input) => input.string();
    case 'fixed':
      return (input) => input.buffer(type.size);
    case 'enum':
      return (input) => type.symbols[input.choice(type.symbols.length)]!;
    case 'union': {
      const branches = type.branches.map(compileDecode);
      if (withoutNull(type) !== type) return (input) => branches[input.choice(branches.length)]!(input);
      return (input) => {
        const branch = input.choice(branches.length);
        const value = branches[branch]!(input);
        return value === null ? null : { branch, value };
      };
    }
    case 'array': {
      const item = compileDecode(type.items);
      return (input) => {
        const items: AvroValue[] = [];
        for (let left = input.items(); left > 0; left = left - 1 || input.items()) items.push(item(input));
        return items;
      };
    }
    case 'map': {
      const item = compileDecode(type.values);
      return (input) => {
        const map = new Map<string, AvroValue>();
        for (let left = input.items(); left > 0; left = left - 1 || input.items()) map.set(input.string(), item(input));
        return map;
      };
    }
    case 'record': {
      const known = records.get(type);
      if (known) return known;
      const fields: Decode[] = [];
      const decode: Decode = (input) => {
        input.enterRecord();
        const values = fields.map((field) => field(input));
        input.leaveRecord();
        return values;
      };
      records.set(type, decode);
      for (const field of type.fields) fields.push(compileDecode(field.type));
      return decode;
    }
  }
}
