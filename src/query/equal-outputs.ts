import type { Node, ResTarget, SelectStmt } from 'libpg-query';
import type { Engines } from '../engine/contract.js';
import { groupKeys, hasGroupingSets } from '../planner/expressions.js';
import { asCall, coalesce, namesOf, outputName, targetsOf } from '../sql/nodes.js';
import { clone, fingerprint, selectsIn, some } from '../sql/tree.js';

/**
 * PostgreSQL prints a key that names an output as that output's expression, which then means the first one like it. That
 * changes `SELECT random() x, random() y … ORDER BY y` and `SELECT k a, k b … GROUP BY a, ROLLUP (b)`.
 */

function outputsInGroupingSets(select: SelectStmt): (ResTarget | undefined)[] {
  const outputs = targetsOf(select);
  return (hasGroupingSets(select) ? groupKeys(select.groupClause) : []).map((key) =>
    'A_Const' in key
      ? outputs[(key.A_Const.ival?.ival ?? 0) - 1]
      : outputs.find((output) => 'ColumnRef' in key && outputName(output) === namesOf(key.ColumnRef.fields).join('.')),
  );
}

/** A copy of a query in which such outputs are spelt differently. Undefined if it has none. */
export function separateEqualOutputs(written: Node, engines: Engines): Node | undefined {
  const isVolatile = (value: Node): boolean =>
    some(value, (node) => engines.functions().get(asCall(node)?.name ?? '')?.volatility === 'volatile');
  const tree = clone(written);
  let isChanged = false;
  for (const select of selectsIn(tree).filter((s) => s.sortClause ?? s.groupClause ?? s.distinctClause)) {
    const grouped = outputsInGroupingSets(select);
    const spellings = new Set<string>();
    for (const output of targetsOf(select).filter((each) => grouped.includes(each) || isVolatile(each.val!))) {
      while (spellings.has(fingerprint(output.val))) {
        Object.assign(output, { name: outputName(output) ?? '?column?', val: coalesce(output.val!) });
        isChanged = true;
      }
      spellings.add(fingerprint(output.val));
    }
  }
  return isChanged ? tree : undefined;
}
