// The metastore's structs, by the field numbers of hive_metastore.thrift.
import { DEFAULT_PARTITION } from './partition-names.js';
import { dictionary, int32, strings, Struct, structs, type Dictionary, type Value } from './thrift.js';

export const AVRO_SERDE = 'org.apache.hadoop.hive.serde2.avro.AvroSerDe';
export const SCHEMA_LITERAL = 'avro.schema.literal';
export const SCHEMA_URL = 'avro.schema.url';

export interface HiveColumn {
  readonly name: string;
  /** Such as `array<bigint>`. */
  readonly type: string;
  readonly comment?: string;
}

export interface StorageDescriptor {
  readonly location: string;
  readonly serde: string;
}

export interface HiveTable extends StorageDescriptor {
  readonly database: string;
  readonly name: string;
  readonly columns: readonly HiveColumn[];
  readonly partitionKeys: readonly HiveColumn[];
  readonly parameters: Dictionary;
  readonly serdeParameters: Dictionary;
  /** As it came, so that changing the table keeps what we do not know of. */
  readonly struct: Struct;
}

export interface HivePartition extends StorageDescriptor {
  readonly values: readonly (string | null)[];
}

function readColumns(fields: readonly Struct[]): HiveColumn[] {
  return fields.map((field) => ({
    name: field.string(1),
    type: field.string(2),
    comment: field.string(3) || undefined,
  }));
}

function columnStructs(columns: readonly HiveColumn[]): Value {
  return structs(columns.map(({ name, type }) => new Struct({ 1: name, 2: type })));
}

function readStorage(storage: Struct): StorageDescriptor {
  return { location: storage.string(2), serde: storage.struct(7).string(2) };
}

export function readTable(struct: Struct): HiveTable {
  const storage = struct.struct(7);
  return {
    ...readStorage(storage),
    database: struct.string(2),
    name: struct.string(1),
    columns: readColumns(storage.structs(1)),
    partitionKeys: readColumns(struct.structs(8)),
    parameters: struct.dictionary(9),
    serdeParameters: storage.struct(7).dictionary(3),
    struct,
  };
}

/** A literal wins over a URL. With neither, Hive makes a schema from the columns. */
export function schemaSourceOf({ parameters, serdeParameters }: HiveTable): { literal?: string; url?: string } {
  const [literal, url] = [SCHEMA_LITERAL, SCHEMA_URL].map((name) => {
    const value = parameters[name] ?? serdeParameters[name];
    return value === 'none' ? undefined : value;
  });
  return { literal, url };
}

export function readPartition(struct: Struct): HivePartition {
  const values = struct.strings(1).map((value) => (value === DEFAULT_PARTITION ? null : value));
  return { ...readStorage(struct.struct(6)), values };
}

export function databaseStruct(name: string, owner: string): Struct {
  return new Struct({ 1: name, 4: dictionary({}), 6: owner, 7: int32(1) });
}

type NewTable = Omit<HiveTable, 'serde' | 'serdeParameters' | 'struct'>;

export function externalAvroTableStruct(table: NewTable, owner: string): Struct {
  const storage = new Struct({
    1: columnStructs(table.columns),
    2: table.location,
    3: 'org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat',
    4: 'org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat',
    5: false,
    6: int32(-1),
    7: new Struct({ 2: AVRO_SERDE, 3: dictionary({}) }),
    8: strings([]),
    9: structs([]),
    10: dictionary({}),
  });
  return new Struct({
    1: table.name,
    2: table.database,
    3: owner,
    7: storage,
    8: columnStructs(table.partitionKeys),
    // Without the parameter the table is managed, and dropping it deletes the files.
    9: dictionary({ ...table.parameters, EXTERNAL: 'TRUE' }),
    12: 'EXTERNAL_TABLE',
  });
}

export function changedTableStruct(
  { struct }: HiveTable,
  columns: readonly HiveColumn[],
  parameters: Dictionary,
): Struct {
  const storage = struct.struct(7);
  const old = new Map(storage.structs(1).map((field) => [field.string(1), field]));
  // A column keeps the comment that somebody gave it.
  const fields = columns.map(({ name, type }) => (old.get(name) ?? new Struct()).with({ 1: name, 2: type }));
  return struct.with({ 7: storage.with({ 1: structs(fields) }), 9: dictionary(parameters) });
}

export function partitionStruct(table: HiveTable, { values, location }: Omit<HivePartition, 'serde'>): Struct {
  return new Struct({
    1: strings(values.map((value) => value || DEFAULT_PARTITION)),
    2: table.database,
    3: table.name,
    6: table.struct.struct(7).with({ 2: location }),
    // Otherwise the metastore lists the directory, and records sizes that the next file makes wrong.
    7: dictionary({ DO_NOT_UPDATE_STATS: 'true' }),
  });
}
