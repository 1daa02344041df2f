import { likelyName } from './spelling.js';
import { InvalidValue } from './values.js';

export interface DeclaredType {
  /** As a mapping would name it. */
  readonly type: string;
  readonly isArray: boolean;
}

/** For each of the cluster's types, the names that Presto and the cluster have for it and its like. */
const SPELLINGS = {
  keyword: 'varchar char string text wildcard constant_keyword match_only_text version uuid',
  byte: 'tinyint',
  short: 'smallint',
  integer: 'int',
  long: 'bigint',
  unsigned_long: '',
  double: 'real float half_float scaled_float double_precision',
  boolean: '',
  date: 'timestamp timestamp_with_time_zone',
  date_nanos: '',
  ip: 'ipaddress',
  binary: 'varbinary',
  object: 'json row map nested flattened flat_object geo_point geo_shape',
};

const TYPES = new Map(
  Object.entries(SPELLINGS).flatMap(([type, others]) =>
    [type, ...(others.match(/\w+/g) ?? [])].map((name) => [name, type] as const),
  ),
);

/** Reads a column's type in a table file. Lengths and the members of a row change nothing. */
export function readColumnType(text: string): DeclaredType {
  const [, element] = /^array\s*[(<](.*)[)>]$/is.exec(text) ?? [];
  if (element !== undefined) {
    const inner = readColumnType(element.trim());
    return inner.isArray ? { type: 'object', isArray: false } : { type: inner.type, isArray: true };
  }
  const name = text
    .toLowerCase()
    .replace(/\s*[(<].*[)>]/s, '')
    .replaceAll(/\s+/g, '_');
  const type = TYPES.get(name);
  if (type) return { type, isArray: false };
  if (name === 'decimal') throw new InvalidValue('cannot be decimal, which no field is. Use double, bigint or varchar');
  const likely = likelyName(name, [...TYPES.keys()]);
  throw new InvalidValue(
    `must be a type of Elasticsearch or Presto, such as ${likely ?? 'keyword or varchar'}, not ${JSON.stringify(text)}`,
  );
}
