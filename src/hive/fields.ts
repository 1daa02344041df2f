// An Avro value as a field of binary COPY. Arrays of scalars are SQL arrays, and what else has parts is jsonb.
import type { AvroType } from '../avro/contract.js';
import type { AvroInput } from '../avro/input.js';
import { withoutNull } from '../avro/schema.js';
import { BinarySink } from '../rows/binary-output.js';
import type { Output } from '../rows/output.js';
import { sqlTypes, type ColumnType } from '../sql/types.js';
import { branchesOf } from './hive-types.js';
import { scalarOf, stringJson } from './scalars.js';

export const NULL_LENGTH = -1;

export type Step = (input: AvroInput) => void;
type Json = (input: AvroInput) => string;

export function columnTypeOf(type: AvroType): ColumnType {
  if (branchesOf(type).length === 0) return { type: 'varchar', isArray: false };
  const present = withoutNull(type);
  const scalar = scalarOf(present.kind === 'array' ? withoutNull(present.items) : present);
  return scalar ? { type: scalar.type, isArray: present.kind === 'array' } : { type: 'jsonb', isArray: false };
}

function jsonItems(input: AvroInput, item: Json): string {
  const items: string[] = [];
  for (let left = input.items(); left > 0; left = left - 1 || input.items()) items.push(item(input));
  return items.join();
}

/** Hive writes a uniontype as an object whose key counts the branches other than null. */
function branchJson(union: AvroType, branch: AvroType): Json {
  const json = compileJson(branch);
  const branches = branchesOf(union);
  if (branches.length < 2 || branch.kind === 'null') return json;
  return (input) => `{"${branches.indexOf(branch)}":${json(input)}}`;
}

function compileJson(type: AvroType): Json {
  switch (type.kind) {
    case 'null':
      return () => 'null';
    case 'union': {
      const branches = type.branches.map((branch) => branchJson(type, branch));
      return (input) => branches[input.choice(branches.length)]!(input);
    }
    case 'array': {
      const item = compileJson(type.items);
      return (input) => `[${jsonItems(input, item)}]`;
    }
    case 'map': {
      const value = compileJson(type.values);
      const entry: Json = (input) => `${stringJson(input.string())}:${value(input)}`;
      return (input) => `{${jsonItems(input, entry)}}`;
    }
    case 'record': {
      const labels = type.fields.map(({ name }, i) => `${i > 0 ? ',' : ''}${stringJson(name.toLowerCase())}:`);
      const values = type.fields.map((field) => compileJson(field.type));
      return (input) => {
        let json = '{';
        for (let i = 0; i < values.length; i++) json += labels[i]! + values[i]!(input);
        return `${json}}`;
      };
    }
    default:
      return scalarOf(type)!.json;
  }
}

function compileArray(items: AvroType, out: Output): Step {
  const { oid } = sqlTypes[columnTypeOf(items).type];
  const item = compileField(items, out);
  return (input) => {
    out.int32(1); // dimensions
    out.int32(1); // may hold NULL
    out.int32(oid);
    const countAt = out.advance(4);
    out.int32(1); // lower bound
    let count = 0;
    for (let left = input.items(); left > 0; left = left - 1 || input.items(), count++) item(input);
    out.view.setInt32(countAt, count);
  };
}

function compileValue(whole: AvroType, branch: AvroType, out: Output): Step {
  const { type } = columnTypeOf(whole);
  const sink = new BinarySink(out, type);
  if (type === 'jsonb') {
    const json = branchJson(whole, branch);
    return (input) => sink.string(json(input));
  }
  return branch.kind === 'array' ? compileArray(branch.items, out) : scalarOf(branch)!.binary(out, sink);
}

/** The step writes a length and then the value. The type must not contain itself. */
export function compileField(type: AvroType, out: Output): Step {
  const isUnion = type.kind === 'union';
  const writers = (isUnion ? type.branches : [type]).map((branch) =>
    branch.kind === 'null' ? undefined : compileValue(type, branch, out),
  );
  return (input) => {
    const write = writers[isUnion ? input.choice(writers.length) : 0];
    const start = out.advance(4);
    write?.(input);
    out.view.setInt32(start, write ? out.length - start - 4 : NULL_LENGTH);
  };
}
