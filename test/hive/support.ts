import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { loadCodec, type WritableCodec } from '#src/avro/codecs.js';
import { ContainerFormat } from '#src/avro/container-writer.js';
import { encodeDefault } from '#src/avro/defaults.js';
import { stringifyExactJson } from '#src/avro/exact-json.js';
import { parseSchema } from '#src/avro/schema.js';
import type { AvroTable } from '#src/hive/contract.js';

export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'elastigres-hive-'));
  after(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** A union that starts with null gets it as its default. */
export function record(fields: Record<string, unknown>, name = 'row') {
  return {
    type: 'record',
    name,
    fields: Object.entries(fields).map(([name, type]) => ({
      name,
      type,
      ...(Array.isArray(type) && type[0] === 'null' && { default: null }),
    })),
  };
}

export const logical = (type: string, logicalType: string, more = {}) => ({ type, logicalType, ...more });

/** Rows are in the JSON form of Avro's defaults, with bigints for longs. */
export async function avroFile(schema: object, rows: unknown[], codec: WritableCodec = 'null', blockRows = 1000) {
  const type = parseSchema(schema);
  const format = new ContainerFormat(stringifyExactJson(schema), await loadCodec(codec));
  const parts = [format.header];
  for (let i = 0; i < rows.length; i += blockRows) {
    const values = rows
      .slice(i, i + blockRows)
      .map((row) => encodeDefault({ name: '', aliases: [], type, default: row })!);
    parts.push(Buffer.from(format.block(values.length, Buffer.concat(values))));
  }
  return Buffer.concat(parts);
}

export function avroTable(schema: object, rest: Partial<AvroTable> = {}): AvroTable {
  return {
    database: 'db',
    name: 'things',
    location: 'file:///things',
    partitionKeys: [],
    storeSchema: () => Promise.reject(new Error('this schema is short')),
    ...rest,
    schema: stringifyExactJson(schema),
  };
}

export const plainKeys = (...names: string[]) => names.map((name) => ({ name, isField: false }));
export const fieldKeys = (...names: string[]) => names.map((name) => ({ name, isField: true }));
