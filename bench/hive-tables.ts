// The benchmark's Hive tables: a few sets of rows, each laid out in files in several ways.
import { randomUUID } from 'node:crypto';
import avsc from 'avsc';
import { loadCodec, type WritableCodec } from '#src/avro/codecs.js';
import { ContainerFormat } from '#src/avro/container-writer.js';
import { batches } from '#src/demo/indices.js';
import { requestEach } from '#src/hdfs/ahead.js';
import type { FileSystem } from '#src/hdfs/contract.js';
import type { HiveTables } from '#src/hive/contract.js';
import { shapedTables } from './shapes/tables.js';
import { weblogsTable, type Dataset, type Row, type Table } from './tables.js';

export const DATABASE = `bench_${randomUUID().slice(0, 8)}`;
const PARTITIONS = 100;
const BLOCK_BYTES = 64 << 10;

export interface Layout {
  readonly name: string;
  readonly store: 'disk' | 'HDFS';
  readonly files: number;
  readonly codec?: WritableCodec;
  /** Each file is then a partition, by the column `part`. */
  readonly isPartitioned?: boolean;
}

export interface RowSet {
  readonly table: Table;
  readonly layouts: readonly Layout[];
}

const nullable = (type: unknown) => ['null', type];
const item = {
  type: 'record',
  name: 'item',
  fields: [
    { name: 'sku', type: 'string' },
    { name: 'quantity', type: 'int' },
  ],
};

const avroTypes: Readonly<Record<string, unknown>> = {
  bigint: 'long',
  integer: 'int',
  float8: 'double',
  boolean: 'boolean',
  varchar: 'string',
  timestamptz: { type: 'long', logicalType: 'timestamp-millis' },
  'varchar[]': { type: 'array', items: 'string' },
  'integer[]': { type: 'array', items: 'int' },
  jsonb: { type: 'array', items: item },
};

/** Under another name, and without the columns that Avro cannot name. */
function asHiveTable(name: string, table: Table): Table {
  const columns = Object.fromEntries(Object.entries(table.columns).filter(([column]) => !column.includes('.')));
  return { ...table, name, columns };
}

function logsTable(name: string, dataset: Dataset): Table {
  const table = weblogsTable(dataset);
  const size = Math.ceil(table.count / PARTITIONS);
  return {
    ...table,
    name,
    columns: { ...table.columns, part: [{}, 'bigint'] },
    *rows() {
      for (const row of table.rows()) yield Object.assign(row, { part: Math.floor(Number(row.id) / size) });
    },
  };
}

export function rowSets(dataset: Dataset): RowSet[] {
  const [wide, orders] = shapedTables({ ...dataset, rows: Math.ceil(dataset.rows / 4) });
  const oneRowAFile = (name: string, store: Layout['store'], share: number): RowSet => {
    const rows = Math.ceil(dataset.rows / share);
    return { table: logsTable(name, { ...dataset, rows }), layouts: [{ name, store, files: rows }] };
  };
  return [
    {
      table: logsTable('hive_logs', dataset),
      layouts: [
        { name: 'hive_logs', store: 'disk', files: 4 },
        { name: 'hive_parts', store: 'disk', files: PARTITIONS, isPartitioned: true },
        { name: 'hive_snappy', store: 'disk', files: 4, codec: 'snappy' },
        { name: 'hive_deflate', store: 'HDFS', files: 4, codec: 'deflate' },
      ],
    },
    { table: asHiveTable('hive_wide', wide!), layouts: [{ name: 'hive_wide', store: 'disk', files: 4 }] },
    { table: asHiveTable('hive_orders', orders!), layouts: [{ name: 'hive_orders', store: 'disk', files: 4 }] },
    oneRowAFile('hive_small', 'disk', 200),
    oneRowAFile('hive_small_hdfs', 'HDFS', 1000),
  ];
}

/** Every column may be null, as in a table that Hive or Spark made. */
function schemaOf({ columns }: Table) {
  const fields = Object.entries(columns).map(([name, [, type]]) => ({ name, type: nullable(avroTypes[type]) }));
  return { type: 'record', name: 'row', fields };
}

/** By avsc, so that the reader under test did not write its own input. */
function encodedRows(table: Table): Buffer[] {
  const type = avsc.Type.forSchema(schemaOf(table) as avsc.Schema);
  const columns = Object.entries(table.columns).map(
    ([name, [, sqlType]]) => [name, sqlType === 'timestamptz'] as const,
  );
  const encode = (row: Row) => {
    const record: Record<string, unknown> = {};
    for (const [name, isTime] of columns)
      record[name] = isTime && row[name] ? Date.parse(row[name] as string) : (row[name] ?? null);
    return type.toBuffer(record);
  };
  return Array.from(table.rows(), encode);
}

function* fileOf(format: ContainerFormat, rows: readonly Buffer[]) {
  yield format.header;
  for (const block of batches(rows, Math.ceil(BLOCK_BYTES / rows[0]!.length)))
    yield Buffer.from(format.block(block.length, Buffer.concat(block)));
}

/** Writes the files, and tells the metastore of them. Gives each table's paths. */
export async function writeTables(
  { table, layouts }: RowSet,
  stores: Record<Layout['store'], FileSystem>,
  hive: HiveTables,
): Promise<Map<Layout, string[]>> {
  const [rows, schema] = [encodedRows(table), JSON.stringify(schemaOf(table))];
  const written = new Map<Layout, string[]>();
  for (const layout of layouts) {
    const { name, codec = 'null', isPartitioned } = layout;
    const files = stores[layout.store];
    const format = new ContainerFormat(schema, await loadCodec(codec));
    const directoryOf = (part: number) => `${files.base}/${name}${isPartitioned ? `/part=${part}` : ''}`;
    const parts = [...batches(rows, Math.ceil(rows.length / layout.files))];
    const write = async (part: number) => {
      const path = `${directoryOf(part)}/${String(part).padStart(6, '0')}.avro`;
      await files.create(path, () => fileOf(format, parts[part]!));
      return path;
    };
    written.set(layout, await requestEach(parts.keys(), write));
    const storeSchema = async (fileName: string, text: string) => {
      await files.create(`${files.base}/${fileName}`, text);
      return files.urlOf(`${files.base}/${fileName}`);
    };
    const location = files.urlOf(`${files.base}/${name}`);
    const partitionKeys = isPartitioned ? [{ name: 'part', isField: true }] : [];
    await hive.ensureTable(
      { database: DATABASE, name, location, partitionKeys, schema, schemaVersion: 1, storeSchema },
      parts.map((_, part) => ({ values: [String(part)], location: files.urlOf(directoryOf(part)) })),
    );
  }
  return written;
}
