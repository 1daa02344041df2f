import { SqlError, SqlState } from '../../sql/error.js';
import { PUBLIC_SCHEMA, TEMPORARY_SCHEMA, type QualifiedName } from '../../sql/names.js';
import { quoteIdentifier, quoteLiteral } from '../../sql/quote.js';
import { typeSql } from '../../sql/types.js';
import { OUTLINE } from '../contract.js';
import type { PlacedTable, TableChanges } from '../messages.js';
import type { Backend, Refusal } from './backend.js';
import { commit, query } from './connection.js';
import { copyOutlineSql } from './outline-copies.js';

const SYSTEM_COLUMNS = new Set(['tableoid', 'cmax', 'xmax', 'cmin', 'xmin', 'ctid']);

function qualifiedName({ schema, name }: QualifiedName): string {
  return `${quoteIdentifier(schema)}.${quoteIdentifier(name)}`;
}

function commentSql(object: string, comment: string | undefined): string[] {
  return comment ? [`COMMENT ON ${object} IS ${quoteLiteral(comment.replaceAll('\0', '\uFFFD'))}`] : [];
}

function estimateSql(oid: number, rowEstimate: number | undefined): string {
  return `UPDATE pg_catalog.pg_class SET reltuples = ${rowEstimate ?? -1} WHERE oid = ${oid}`;
}

function definitionSql(table: PlacedTable): string {
  const name = qualifiedName(table);
  if (table.view) {
    const { columnNames, boundQuery } = table.view;
    const list = columnNames.length > 0 ? `(${columnNames.map(quoteIdentifier).join(', ')})` : '';
    // Its owner is the superuser, whose rights a reader must not borrow.
    return `CREATE VIEW ${name} ${list} WITH (security_invoker) AS ${boundQuery}`;
  }
  const columns: string[] = [];
  const afterwards = commentSql(`TABLE ${name}`, table.comment);
  for (const [index, column] of table.columns.entries()) {
    let columnName = column.name;
    if (SYSTEM_COLUMNS.has(column.name)) {
      // CREATE TABLE refuses these names, but the parser takes a user's column before a system column.
      columnName = `\x01${table.oid}${column.name}`;
      const literal = quoteLiteral(column.name);
      afterwards.push(
        `DELETE FROM pg_catalog.pg_attribute WHERE attrelid = ${table.oid} AND attname = ${literal}`,
        `UPDATE pg_catalog.pg_attribute SET attname = ${literal} WHERE attrelid = ${table.oid} AND attnum = ${index + 1}`,
      );
    }
    // Plain storage spares each table a TOAST table and its index.
    columns.push(`${quoteIdentifier(columnName)} ${typeSql(column)} STORAGE PLAIN`);
    afterwards.push(...commentSql(`COLUMN ${name}.${quoteIdentifier(column.name)}`, column.comment));
  }
  if (table.rowEstimate !== undefined) afterwards.push(estimateSql(table.oid, table.rowEstimate));
  return [`CREATE TABLE ${name} (${columns.join(', ')})`, ...afterwards].join('; ');
}

/** The empty tables that stand for the sources' tables. Needs the superuser. */
export class Placeholders {
  readonly #tables = new Map<number, QualifiedName & { isView: boolean }>();
  readonly #createdSchemas = new Set<string>();
  readonly #droppedOids = new Set<number>();

  constructor(private readonly backend: Backend) {
    backend.guardRelations((oid) => this.#refusal(oid));
  }

  apply({ drop, create, estimates }: TableChanges): void {
    for (const oid of drop) this.#drop(oid);
    if (drop.length > 0) this.#dropEmptySchemas();
    if (create.some(({ oid, schemaOid }) => this.#droppedOids.has(oid) || this.#droppedOids.has(schemaOid))) {
      this.#freeDroppedOids();
    }
    this.#copyOutlines(create.filter(({ version }) => version === OUTLINE));
    for (const table of create) if (!this.#tables.has(table.oid)) this.#create(table);
    if (estimates.length > 0) {
      commit(this.backend, estimates.map(({ oid, rowEstimate }) => estimateSql(oid, rowEstimate)).join('; '));
    }
  }

  #refusal(oid: number): Refusal | undefined {
    const table = this.#tables.get(oid);
    if (!table || table.isView) return undefined;
    return {
      code: SqlState.featureNotSupported,
      message: `table "${table.name}" can only be read by a query that names it, not from a function or DO block`,
    };
  }

  #drop(oid: number): void {
    const table = this.#tables.get(oid);
    if (!table) return;
    commit(this.backend, `DROP ${table.isView ? 'VIEW IF EXISTS' : 'TABLE'} ${qualifiedName(table)} CASCADE`);
    this.#tables.delete(oid);
    this.#droppedOids.add(oid);
  }

  #dropEmptySchemas(): void {
    const inUse = new Set(Array.from(this.#tables.values(), ({ schema }) => schema));
    for (const schema of this.#createdSchemas) {
      if (inUse.has(schema)) continue;
      this.#droppedOids.add(Number(this.#schemaOid(schema)));
      commit(this.backend, `DROP SCHEMA ${quoteIdentifier(schema)}`);
      this.#createdSchemas.delete(schema);
    }
  }

  /** An OID stays taken while a dead catalog row holds it, and until a checkpoint removes the table's file. */
  #freeDroppedOids(): void {
    query(
      this.backend,
      'VACUUM pg_catalog.pg_class, pg_catalog.pg_type, pg_catalog.pg_namespace, pg_catalog.pg_rewrite',
    );
    query(this.backend, 'CHECKPOINT');
    this.#droppedOids.clear();
  }

  #schemaOid(schema: string): string | undefined {
    return query(this.backend, `SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = ${quoteLiteral(schema)}`);
  }

  #copyOutlines([model, ...others]: readonly PlacedTable[]): void {
    const copies = others.filter(({ schema }) => schema === model!.schema);
    if (copies.length === 0) return;
    this.#create(model!);
    try {
      commit(this.backend, copyOutlineSql(model!, copies));
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      // Two types would have one name, which CREATE TABLE avoids.
      return this.#freeDroppedOids();
    }
    for (const { oid, schema, name } of copies) this.#tables.set(oid, { schema, name, isView: false });
  }

  #create(table: PlacedTable): void {
    const { schema, name, oid, schemaOid } = table;
    if (schema === TEMPORARY_SCHEMA) {
      // The first temporary object makes the schema, which would take the view's OID.
      if (query(this.backend, 'SELECT pg_catalog.pg_my_temp_schema()') === '0')
        commit(this.backend, 'CREATE TEMPORARY VIEW first AS SELECT; DROP VIEW pg_temp.first');
    } else if (schema !== PUBLIC_SCHEMA && !this.#createdSchemas.has(schema)) {
      this.#createAt(schemaOid, `CREATE SCHEMA ${quoteIdentifier(schema)}`);
      this.#createdSchemas.add(schema);
    }
    this.#createAt(oid, definitionSql(table));
    // Under another OID the table would be unguarded, and would read as empty.
    if (query(this.backend, `SELECT ${quoteLiteral(qualifiedName(table))}::pg_catalog.regclass = ${oid}`) !== 't') {
      throw new Error(`table "${name}" did not get its OID`);
    }
    this.#tables.set(oid, { schema, name, isView: table.view !== undefined });
  }

  #createAt(oid: number, sql: string): void {
    try {
      this.backend.withOidsFrom(oid, () => commit(this.backend, sql));
    } catch (error) {
      this.#droppedOids.add(oid);
      throw error;
    }
  }
}
