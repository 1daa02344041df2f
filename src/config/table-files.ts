import type { Node } from 'jsonc-parser';
import { readColumnType } from './column-types.js';
import { isIndexExpression } from './index-names.js';
import { JsonFile } from './json-file.js';
import { readSchema, readSqlName, readTableName } from './sql-names.js';
import { filesIn } from './text-file.js';
import { InvalidValue, readBoolean, readClusterPort, readHost, wholeNumber } from './values.js';

export interface ColumnDescription {
  readonly name: string;
  /** The field's dotted path. */
  readonly path: string;
  /** As a mapping would name it. Without it, the mapping decides. */
  readonly type?: string;
  readonly isArray: boolean;
}

/** What one of Presto's table files says. */
export interface TableDescription {
  /** The file. */
  readonly origin: string;
  readonly schema: string;
  readonly name: string;
  /** Absent for the cluster of the catalog file. */
  readonly node?: { readonly host: string; readonly port?: number };
  readonly clusterName?: string;
  /** A name or a pattern. */
  readonly index: string;
  readonly type?: string;
  /** In their order. Without them, each field is a column. */
  readonly columns?: readonly ColumnDescription[];
}

const MAX_COLUMNS = 1600;

function readIndex(text: string): string {
  if (text === '' || !isIndexExpression(text) || text !== text.toLowerCase())
    throw new InvalidValue(`must be the lower-case name of one index or alias, not ${JSON.stringify(text)}`);
  return text;
}

function readJsonPath(text: string): string {
  const path = text
    .replace(/^\$(?=[.[])/, '')
    .replaceAll(/\[(['"])(.*?)\1\]/g, '.$2')
    .replace(/^\./, '');
  if (/^\$?$|[[\]*]|\.\.|\.$/.test(path))
    throw new InvalidValue(`must name one field, as user.name and $.user.name do, not ${JSON.stringify(text)}`);
  return path;
}

const tableReaders = {
  tableName: readTableName,
  schemaName: readSchema,
  host: readHost,
  hostAddress: readHost,
  port: readClusterPort,
  clusterName: String,
  index: readIndex,
  indexExactMatch: readBoolean,
  type: String,
};

const columnReaders = {
  name: readSqlName,
  type: readColumnType,
  jsonPath: readJsonPath,
  // The document's own spelling of a value is found in the document.
  jsonType: String,
  ordinalPosition: wholeNumber(0, 2 ** 31 - 1),
};

function readColumns(file: JsonFile, list: Node): ColumnDescription[] | undefined {
  if (list.type !== 'array') throw new Error(`${file.placeOf(list)}: "columns" must be a list in [ ].`);
  const nodes = list.children!;
  if (nodes.length > MAX_COLUMNS) throw new Error(`${file.placeOf(list)}: a table has at most ${MAX_COLUMNS} columns.`);
  const names = new Set<string>();
  const columns = nodes.map((node) => {
    const values = file.scalars(file.members(node, Object.keys(columnReaders)), columnReaders);
    const { jsonPath, name = jsonPath, type, ordinalPosition = 2 ** 31 } = values;
    if (name === undefined) throw new Error(`${file.placeOf(node)}: a column needs a "name".`);
    if (names.has(name)) throw new Error(`${file.placeOf(node)}: there is already a column "${name}". Rename one.`);
    names.add(name);
    return { position: ordinalPosition, column: { name, path: jsonPath ?? name, isArray: false, ...type } };
  });
  return nodes.length > 0 ? columns.sort((a, b) => a.position - b.position).map(({ column }) => column) : undefined;
}

function readTableFile(origin: string, defaultSchema: string, hasCluster: boolean): TableDescription {
  const file = new JsonFile(origin);
  const members = file.members(file.root, [...Object.keys(tableReaders), 'columns']);
  const values = file.scalars(members, tableReaders);
  const { tableName, schemaName, hostAddress, host = hostAddress, port, index, indexExactMatch } = values;
  const missing = (key: string): Error => new Error(`${file.placeOf(file.root)}: "${key}" is missing. Add it.`);
  if (tableName === undefined) throw missing('tableName');
  if (index === undefined) throw missing('index');
  if (host === undefined && (port !== undefined || !hasCluster)) throw missing('host');
  const columns = members.get('columns');
  return {
    origin,
    schema: schemaName ?? defaultSchema,
    name: tableName,
    node: host === undefined ? undefined : { host, port },
    clusterName: values.clusterName || undefined,
    index: indexExactMatch || index.endsWith('*') ? index : `${index}*`,
    type: values.type || undefined,
    columns: columns && readColumns(file, columns),
  };
}

/** `hasCluster` says that a file need not name a host. */
export function readTableFiles(directory: string, defaultSchema: string, hasCluster: boolean): TableDescription[] {
  return filesIn(directory, '.json').map((path) => readTableFile(path, defaultSchema, hasCluster));
}
