import type { Node, SelectStmt } from 'libpg-query';
import { asColumn, asSelect, columnRef, nameList, targetsOf } from '../../sql/nodes.js';
import { sqlTypes } from '../../sql/types.js';
import { isGrouped, isLimited, isRowByRow } from '../expressions.js';
import { asUnnest, rangesIn } from '../ranges.js';
import type { Schema } from '../schema.js';
import type { Types } from '../types.js';
import type { Names } from './aliases.js';

/** In FROM, an array of a composite type would give a column for each of its fields. */
const SCALAR_ARRAYS = new Set([...Object.keys(sqlTypes), 'text'].map((type) => `${type}[]`));

function moveUnnest(select: SelectStmt, types: Types, schema: Schema, names: Names): void {
  const output = targetsOf(select).find(({ val }) => {
    const array = asUnnest(val);
    return asColumn(array) && SCALAR_ARRAYS.has(types.of(array) ?? '');
  });
  if (!output || !select.fromClause || select.sortClause || isLimited(select)) return;
  const call = output.val!;
  const aliasname = names.claim('elements');
  output.val = columnRef(aliasname, 'element');
  if (!isRowByRow(select, schema)) return void (output.val = call);
  const functions = [{ List: { items: [call, {} as Node] } }];
  select.fromClause.push({
    RangeFunction: { lateral: true, functions, alias: { aliasname, colnames: nameList('element') } },
  });
}

/** Under a grouping, `(SELECT unnest(tags) FROM t)` becomes a join, which can be merged into its reader. */
export function joinUnnestedOutputs(select: SelectStmt, types: Types, schema: Schema, names: Names): void {
  if (!isGrouped(select, schema) && !select.distinctClause) return;
  for (const item of rangesIn(select.fromClause).values())
    if ('RangeSubselect' in item) moveUnnest(asSelect(item.RangeSubselect.subquery)!, types, schema, names);
}
