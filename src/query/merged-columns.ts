import type { Node } from 'libpg-query';
import { coalesce, namesOf, outputName, targetsOf } from '../sql/nodes.js';
import { fingerprint, replace, selectsIn } from '../sql/tree.js';

/**
 * The merged column of `FULL JOIN … USING` is the only one that PostgreSQL prints without a table. In ORDER BY and
 * DISTINCT ON, its name would then be taken for that of an output.
 */
export function keepMergedColumnsApart(bound: Node): void {
  for (const select of selectsIn(bound)) {
    const targets = targetsOf(select);
    for (const item of [...(select.sortClause ?? []), ...(select.distinctClause ?? [])]) {
      const key = 'SortBy' in item ? item.SortBy.node! : item;
      const [name, other] = 'ColumnRef' in key ? namesOf(key.ColumnRef.fields) : [];
      if (name === undefined || other !== undefined || !targets.some((output) => outputName(output) === name)) continue;
      const spelling = fingerprint(key);
      // DISTINCT wants its sort keys among the outputs.
      for (const output of targets.filter(({ val }) => fingerprint(val) === spelling))
        Object.assign(output, { name: outputName(output), val: coalesce(output.val!) });
      replace(key, coalesce({ ...key }));
    }
  }
}
