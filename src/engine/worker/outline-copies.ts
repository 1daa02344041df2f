import { quoteLiteral } from '../../sql/quote.js';
import type { PlacedTable } from '../messages.js';

/**
 * Makes outlines by copying the catalog's rows for one that exists in their schema, which is several times as fast as
 * CREATE TABLE. They get only what a listing of names can show: no file, and no system columns.
 */
export function copyOutlineSql({ oid: model }: PlacedTable, copies: readonly PlacedTable[]): string {
  const list = quoteLiteral(JSON.stringify(copies.map(({ oid, name }) => ({ shift: oid - model, name }))));
  const shifted = (column: string): string =>
    `'${column}', m.${column}::int8 + CASE WHEN m.${column} BETWEEN ${model} AND ${model + 2} THEN shift ELSE 0 END`;
  const copy = (catalog: string, [key, ...others]: string[], ...renamed: string[]): string => `
    INSERT INTO pg_catalog.${catalog} SELECT copied.*
    FROM pg_catalog.${catalog} m, json_to_recordset(${list}) AS (shift int8, name text),
      jsonb_populate_record(m, jsonb_build_object(${[...[key!, ...others].map(shifted), ...renamed].join()})) copied
    WHERE m.${key} BETWEEN ${model} AND ${model + 2}`;
  return [
    copy('pg_class', ['oid', 'reltype', 'relfilenode'], `'relname', name`),
    copy(
      'pg_type',
      ['oid', 'typrelid', 'typelem', 'typarray'],
      `'typname', CASE m.typelem WHEN 0 THEN name ELSE '_' || name END`,
    ),
    copy('pg_depend', ['objid', 'refobjid']),
  ].join(';');
}
