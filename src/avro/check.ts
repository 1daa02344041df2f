import type { AvroType } from './contract.js';
import type { AvroInput } from './input.js';

/** Passes over one value, building nothing, and throws unless it is valid. */
export type Check = (input: AvroInput) => void;

const records = new WeakMap<AvroType, Check>();

export function compileCheck(type: AvroType): Check {
  switch (type.kind) {
    case 'null':
      return () => {};
    case 'boolean':
      return (input) => input.boolean();
    case 'int':
      return (input) => input.int();
    case 'long':
      return (input) => input.skipLong();
    case 'float':
      return (input) => input.take(4);
    case 'double':
      return (input) => input.take(8);
    case 'bytes':
      return (input) => input.take(input.size());
    case 'string':
      return (input) => input.checkString();
    case 'fixed':
      return (input) => input.take(type.size);
    case 'enum':
      return (input) => input.choice(type.symbols.length);
    case 'union': {
      const branches = type.branches.map(compileCheck);
      return (input) => branches[input.choice(branches.length)]!(input);
    }
    case 'array':
    case 'map': {
      const hasKeys = type.kind === 'map';
      const item = compileCheck(hasKeys ? type.values : type.items);
      return (input) => {
        for (let left = input.items(); left > 0; left = left - 1 || input.items()) {
          if (hasKeys) input.checkString();
          item(input);
        }
      };
    }
    case 'record': {
      const known = records.get(type);
      if (known) return known;
      const fields: Check[] = [];
      const check: Check = (input) => {
        input.enterRecord();
        for (let i = 0; i < fields.length; i++) fields[i]!(input);
        input.leaveRecord();
      };
      records.set(type, check);
      for (const field of type.fields) fields.push(compileCheck(field.type));
      return check;
    }
  }
}
