import type { Node } from 'libpg-query';
import { asColumn, cast, columnRef, nullValue } from '../../sql/nodes.js';
import { printSql } from '../../sql/printer.js';
import { quoteLiteral } from '../../sql/quote.js';
import { clone, replace, some } from '../../sql/tree.js';
import type { PlanContext } from '../context.js';
import { isConstant, referencesTo } from '../expressions.js';
import type { Scan } from '../scan.js';
import { exact, terms, unsupported, type Match } from './match.js';

/** Filters on `_id` and `_index`, which are never NULL. */

const indexNames = (scan: Scan): string[] => scan.table.table.indices.map(({ name }) => name);

/** Undefined unless the node is one of the two columns. */
export function hiddenAmong(scan: Scan, node: Node, values: readonly string[]): Match | undefined {
  const { range, name } = asColumn(node) ?? {};
  if (range !== scan.range || (name !== '_id' && name !== '_index')) return undefined;
  if (values.some((value) => value.includes('\ufffd'))) return unsupported('U+FFFD may stand for a NUL');
  // The cluster refuses an empty id, and takes the name of an index for a pattern or an alias.
  const known = name === '_id' ? values.filter(Boolean) : indexNames(scan).filter((index) => values.includes(index));
  return exact(terms(scan, name, known));
}

/** Has PostgreSQL try a condition on each index's name. Undefined if it uses anything but `_index` and constants. */
export async function indicesWhere(
  scan: Scan,
  condition: Node,
  wanted: boolean,
  context: PlanContext,
): Promise<Match | undefined> {
  if (!some(condition, (node) => asColumn(node)?.name === '_index')) return undefined;
  const withName = (name: Node): Node => {
    const copy = clone(condition);
    for (const reference of referencesTo(scan.range, copy))
      if (asColumn(reference)!.name === '_index') replace(reference, cast(name, 'varchar'));
    return copy;
  };
  if (!isConstant(withName(nullValue()), context)) return undefined;
  const test = printSql(withName(columnRef('name')));
  const names = `pg_catalog.json_array_elements_text(${quoteLiteral(JSON.stringify(indexNames(scan)))}) AS indices(name)`;
  const json = await context.evaluate(
    `pg_catalog.to_json(ARRAY(SELECT name FROM ${names} WHERE (${test}) IS ${wanted}))::pg_catalog.text`,
  );
  return json ? exact(terms(scan, '_index', JSON.parse(json) as string[])) : undefined;
}
