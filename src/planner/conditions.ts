import type { Node, SelectStmt } from 'libpg-query';
import { and, conjunctsOf, trueValue } from '../sql/nodes.js';
import { joinsIn, nullableSides, solidItems } from './ranges.js';

/** The conjuncts of WHERE and ON that may be applied to an item of FROM before any join. */
export function conditionsOn(item: Node, select: SelectStmt): Node[] {
  const reaches = (side: Node): boolean => solidItems(side).includes(item);
  const fromJoins = joinsIn(select.fromClause).flatMap((join) => {
    const nullable = nullableSides(join);
    // An outer join keeps the rows of its preserved side whatever ON says.
    const isFiltered = (!nullable.right && reaches(join.larg!)) || (!nullable.left && reaches(join.rarg!));
    return isFiltered ? conjunctsOf(join.quals) : [];
  });
  return select.fromClause?.some(reaches) ? [...conjunctsOf(select.whereClause), ...fromJoins] : fromJoins;
}

export function removeConditions(select: SelectStmt, conditions: readonly Node[]): void {
  if (conditions.length === 0) return;
  const without = (clause: Node | undefined): Node | undefined =>
    and(conjunctsOf(clause).filter((conjunct) => !conditions.includes(conjunct)));
  select.whereClause = without(select.whereClause);
  for (const join of joinsIn(select.fromClause)) join.quals &&= without(join.quals) ?? trueValue();
}
