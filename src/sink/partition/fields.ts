// Reads single fields of encoded records, without decoding the rest.
import { compileChecks } from '../../avro/check.js';
import type { AvroType, AvroValue, RecordType } from '../../avro/contract.js';
import { compileDecode } from '../../avro/decode.js';
import { AvroInput } from '../../avro/input.js';
import { BadRecord } from '../contract.js';
import type { Encoded, RecordSchema } from '../convert/converter.js';
import { JsonFinder } from './json-finder.js';

export interface FieldValue {
  readonly value: AvroValue;
  /** The name of its logical type. */
  readonly logical?: string;
}

type Read = (input: AvroInput) => FieldValue;

const input = new AvroInput();

export function positionOf(record: RecordType, name: string): number {
  return record.fields.findIndex((field) => (field.originalName ?? field.name) === name);
}

/** `path` is what is left of the field's name; a field may have dots in its own. */
function compile(type: AvroType, path: string | undefined, name: string): Read {
  if (type.kind === 'null') return () => ({ value: null });
  if (type.kind === 'union') {
    const branches = type.branches.map((branch) => compile(branch, path, name));
    return (input) => branches[input.choice(branches.length)]!(input);
  }
  if (path === undefined) {
    const decode = compileDecode(type);
    const logical = 'logical' in type ? type.logical?.name : undefined;
    return (input) => ({ value: decode(input), logical });
  }
  if (type.kind === 'record')
    for (const step of [path, path.split('.', 1)[0]!]) {
      const position = positionOf(type, step);
      if (position < 0) continue;
      const skip = compileChecks(type.fields.slice(0, position).map((field) => field.type));
      const read = compile(type.fields[position]!.type, step === path ? undefined : path.slice(step.length + 1), name);
      return (input) => {
        skip(input);
        return read(input);
      };
    }
  return () => {
    throw new BadRecord(`The record has no field ${name} to partition by.`, 'TASK_PUT');
  };
}

export function fieldReader(name: string): (record: Encoded) => FieldValue {
  const finder = new JsonFinder(name);
  const readers = new WeakMap<RecordSchema, Read>();
  return ({ schema, bytes, start, end }) => {
    let read = readers.get(schema);
    if (!read) {
      read = schema.isJsonText ? (input) => ({ value: finder.find(input.buffer()) }) : compile(schema.type, name, name);
      readers.set(schema, read);
    }
    return read(input.load(bytes, start, end));
  };
}
