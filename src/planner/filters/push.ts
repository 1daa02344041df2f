import type { SelectStmt } from 'libpg-query';
import { countClauses, matchAll } from '../../elastic/dsl.js';
import { printSql } from '../../sql/printer.js';
import { conditionsOn, removeConditions } from '../conditions.js';
import { rangesUsed } from '../expressions.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { unsupported } from './match.js';
import { Translator } from './translate.js';

/** The cluster allows 1,024, and our other rules add a few. */
const MAX_CLAUSES = 900;

/** Sends a scan's conditions to the cluster, and leaves in the query those that must be checked again. */
export async function pushFilters(scan: Scan, select: SelectStmt, planning: Planning): Promise<void> {
  const translator = new Translator(scan, planning);
  const conditions = conditionsOn(scan.node, select).filter((condition) => rangesUsed(condition).has(scan.range));
  const matches = await Promise.all(conditions.map((condition) => translator.rowsWhere(condition)));
  let clauses = 0;
  const settled = conditions.filter((condition, i) => {
    const size = countClauses(matches[i]!.query);
    const { query, isExact, reason } =
      clauses + size > MAX_CLAUSES ? unsupported('it has too many clauses') : matches[i]!;
    if (query !== matchAll) {
      clauses += size;
      scan.filters.push(query);
    }
    const verdict = query === matchAll ? 'Not pushed down' : 'Checked again';
    if (!isExact && rangesUsed(condition).size === 1)
      scan.notes.push(() => `${verdict}: ${printSql(condition)}, as ${reason}`);
    return isExact;
  });
  removeConditions(select, settled);
}
