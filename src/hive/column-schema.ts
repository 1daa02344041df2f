// The Avro schema that Hive gives a table that was declared by its columns alone. Everything in it may be null.
import { AvroError } from '../avro/contract.js';
import { MAX_DEPTH } from '../avro/schema.js';
import type { HiveColumn } from './records.js';

const SCALARS = new Map<string, unknown>(
  Object.entries({
    boolean: 'boolean',
    tinyint: 'int',
    smallint: 'int',
    int: 'int',
    bigint: 'long',
    float: 'float',
    double: 'double',
    string: 'string',
    varchar: 'string',
    char: 'string',
    binary: 'bytes',
    date: { type: 'int', logicalType: 'date' },
    timestamp: { type: 'long', logicalType: 'timestamp-millis' },
  }),
);

function recordOf(name: string, fields: readonly (readonly [name: string, type: unknown])[]): unknown {
  return { type: 'record', name, fields: fields.map(([name, type]) => ({ name, type, default: null })) };
}

export function schemaOfColumns(columns: readonly HiveColumn[]): unknown {
  let records = 0;
  const parse = (column: HiveColumn): unknown => {
    const tokens = (column.type.toLowerCase().match(/\w+|\S/g) ?? []).reverse();
    const fail = (): never => {
      throw new AvroError(`column ${column.name} has the type ${column.type}, which Avro cannot hold`);
    };
    const skip = (token: string): boolean => tokens.at(-1) === token && tokens.pop() !== undefined;
    const list = <Item>(open: string, close: string, item: () => Item): Item[] => {
      if (!skip(open)) return [];
      const items = [item()];
      while (skip(',')) items.push(item());
      return skip(close) ? items : fail();
    };
    const branches = (depth: number): unknown[] => {
      if (depth > MAX_DEPTH) fail();
      const name = tokens.pop() ?? fail();
      const nullable = (): unknown => ['null', ...branches(depth + 1)];
      if (name === 'void') return [];
      if (name === 'uniontype') return list('<', '>', () => branches(depth + 1)).flat();
      if (name === 'array') return [{ type: 'array', items: list('<', '>', nullable)[0] }];
      if (name === 'map') return [{ type: 'map', values: list('<', '>', nullable)[1] }];
      if (name === 'struct') {
        const fields = list('<', '>', () => [tokens.pop() ?? fail(), skip(':') ? nullable() : fail()] as const);
        return [recordOf(`record_${records++}`, fields)];
      }
      const [precision = 10, scale = 0] = list('(', ')', () => Number(tokens.pop()));
      if (name === 'decimal') return [{ type: 'bytes', logicalType: name, precision, scale }];
      return [SCALARS.get(name) ?? fail()];
    };
    const type = ['null', ...branches(0)];
    return tokens.length === 0 ? type : fail();
  };
  return recordOf(
    'table',
    columns.map((column) => [column.name, parse(column)]),
  );
}
