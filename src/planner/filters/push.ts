import type { Node, SelectStmt } from 'libpg-query';
import { countClauses, matchAll } from '../../elastic/dsl.js';
import { conjunctsOf } from '../../sql/nodes.js';
import { printSql } from '../../sql/printer.js';
import { some } from '../../sql/tree.js';
import { conditionsOn, removeConditions } from '../conditions.js';
import { rangesUsed } from '../expressions.js';
import type { Planning } from '../planning.js';
import { joinsIn } from '../ranges.js';
import type { Scan } from '../scan.js';
import { MAX_CLAUSES, unsupported } from './match.js';
import { runSubqueriesFirst } from './subqueries.js';
import { Translator } from './translate.js';

/**
 * Sends a scan's conditions to the cluster, and leaves in the query those that must be checked again. Those with a search
 * make the score, so they are sent even where pushdown is off.
 */
export async function pushFilters(scan: Scan, select: SelectStmt, planning: Planning): Promise<void> {
  const translator = new Translator(scan, planning);
  const searches = (condition: Node): boolean =>
    scan.search.isSearched && some(condition, (node) => scan.predicateOf(node) !== undefined);
  const conditions = conditionsOn(scan.node, select).filter((condition) =>
    planning.isPushable ? rangesUsed(condition).has(scan.range) : searches(condition),
  );
  if (planning.isPushable) await runSubqueriesFirst(scan, conditions, planning);
  // Around an outer join, a condition may score a document that it cannot remove.
  const clausesOfSelect = [select.whereClause, ...joinsIn(select.fromClause).map(({ quals }) => quals)];
  for (const condition of clausesOfSelect.flatMap(conjunctsOf).filter(searches)) {
    const { scoring } = conditions.includes(condition) ? {} : await translator.rowsWhere(condition);
    if (scoring) scan.search.optional.push(scoring);
  }
  const matches = await Promise.all(conditions.map((condition) => translator.rowsWhere(condition)));
  let clauses = 0;
  const settled = conditions.filter((condition, i) => {
    const size = countClauses(matches[i]!.query);
    const { query, isExact, reason } =
      clauses + size > MAX_CLAUSES ? unsupported('it has too many clauses') : matches[i]!;
    const { scoring } = matches[i]!;
    if (query !== matchAll) {
      clauses += size;
      scan.filters.push(query);
      if (scoring) scan.search.required.set(query, scoring);
    } else if (scoring) scan.search.optional.push(scoring);
    const verdict = query === matchAll ? 'Not pushed down' : 'Checked again';
    if (!isExact && rangesUsed(condition).size === 1)
      scan.notes.push(() => `${verdict}: ${printSql(condition)}, as ${reason}`);
    return isExact;
  });
  removeConditions(select, settled);
}
