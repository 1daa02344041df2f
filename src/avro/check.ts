import type { AvroType } from './contract.js';
import type { AvroInput } from './input.js';
import { asOptional } from './schema.js';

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
      const check: Check = (input) => {
        input.enterRecord();
        fields(input);
        input.leaveRecord();
      };
      records.set(type, check);
      const fields = compileChecks(type.fields.map((field) => field.type));
      return check;
    }
  }
}

/** For a run of fields. The commonest kinds are passed over in place, as a call would cost more than they do. */
export function compileChecks(types: readonly AvroType[]): Check {
  const fields = types
    .map(asOptional)
    .map(({ present, nullBranch }) => ({ nullBranch, kind: present.kind, check: compileCheck(present) }));
  return (input) => {
    for (let i = 0; i < fields.length; i++) {
      const { nullBranch, kind, check } = fields[i]!;
      if (nullBranch >= 0 && input.choice(2) === nullBranch) continue;
      if (kind === 'bytes') input.take(input.size());
      else if (kind === 'long') input.skipLong();
      else if (kind === 'double') input.take(8);
      else check(input);
    }
  };
}
