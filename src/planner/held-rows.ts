import type { Node, SelectStmt } from 'libpg-query';
import { asColumn, asSelect, cast, columnRef, select, subquery, target, targetsOf } from '../sql/nodes.js';
import { branchesOf, clone, replace } from '../sql/tree.js';
import { assemble } from './assemble.js';
import { hasCollation, outputClauses, referencesTo, returnsSets } from './expressions.js';
import { leaveToQuery, runsByItself } from './filters/subqueries.js';
import type { HeldSource } from './plan.js';
import type { Planning } from './planning.js';
import { aliasOf, allRanges } from './ranges.js';
import { windowOf } from './row-window.js';
import type { Scan } from './scan.js';
import { columnTypeOf } from './schema.js';

/** Rows that planning has read are held for the query itself, since reading them again could give others. */

export const MAX_HELD_ROWS = 10_000;

/** At most how many rows a subquery gives, if it can run by itself. Rows are counted only where that may fit the budget. */
async function sizeOf(query: Node, budget: number, planning: Planning): Promise<number> {
  const inner = asSelect(query)!;
  const own = allRanges(query);
  if (!runsByItself(query, planning)) return Infinity;
  const { limit = Infinity } = (await windowOf(inner, planning.context)) ?? {};
  const scan =
    own.size === 1 && !inner.larg && !returnsSets(outputClauses(inner), planning.context)
      ? planning.scans.get([...own.keys()][0]!)
      : undefined;
  const known = Math.min(limit, scan?.limit ?? Infinity, scan?.groups?.rowEstimate ?? Infinity);
  return known <= budget || !scan ? known : scan.rows();
}

/** Runs a subquery. Undefined if its rows cannot be held. */
export async function readFirst(query: Node, planning: Planning): Promise<HeldSource | undefined> {
  const branches = branchesOf(asSelect(query)!);
  const targets = targetsOf(branches[0]!);
  const columns = targets.flatMap(({ val }, i) => {
    const type = columnTypeOf(planning.types.of(val));
    return type ? [{ ...type, name: `column${i + 1}` }] : [];
  });
  if (branches.length > 1 || targets.length === 0 || columns.length < targets.length || hasCollation(query))
    return undefined;
  const plan = await assemble(clone(query), planning);
  const tuples = await planning.context.run(plan).catch(leaveToQuery);
  const range = `pg_elastigres_held_${planning.held.size + 1}`;
  return tuples && { kind: 'held', range, columns, plan, tuples, rowEstimate: fieldsOf(tuples, 0).length, notes: [] };
}

/** Puts the rows of a subquery in its place. If it encloses a table of FROM, it then takes the place of that. */
export function hold(held: HeldSource, query: Node, planning: Planning, enclosed?: Node): void {
  const { range, columns } = held;
  planning.held.set(range, held);
  const targetList = targetsOf(asSelect(query)!).map(({ name = '?column?', val }, i) =>
    target(name, cast(columnRef(range, columns[i]!.name), planning.types.of(val)!)),
  );
  replace(query, select({ targetList, fromClause: [{ RangeVar: { relname: range, alias: { aliasname: range } } }] }));
  if (!enclosed) return;
  const alias = aliasOf(enclosed)!.aliasname!;
  replace(enclosed, subquery(alias, query));
  planning.scans.delete(alias);
}

export function fieldsOf(tuples: Buffer, position: number): (Buffer | null)[] {
  const fields: (Buffer | null)[] = [];
  for (let at = 0; at < tuples.length;) {
    const count = tuples.readInt16BE(at);
    at += 2;
    for (let i = 0; i < count; i++) {
      const length = tuples.readInt32BE(at);
      at += 4 + Math.max(length, 0);
      if (i === position) fields.push(length < 0 ? null : tuples.subarray(at - length, at));
    }
  }
  return fields;
}

/** Wraps a scan in a subquery of the columns in use, so that it can be held like any other. */
export function enclose(scan: Scan, parent: SelectStmt, clauses?: SelectStmt): Node | undefined {
  const names = new Set(referencesTo(scan.range, parent).map((reference) => asColumn(reference)!.name));
  if (names.has(undefined)) return undefined;
  const targetList = [...names].map((name) => target(name!, columnRef(scan.range, name!)));
  return select({ targetList, fromClause: [{ ...scan.node }], ...clauses });
}

/** `small` is an item of FROM, or a SelectStmt. */
export async function holdSmallSide(
  small: Node,
  budget: number,
  parent: SelectStmt,
  planning: Planning,
): Promise<HeldSource | undefined> {
  const scan = 'RangeVar' in small ? planning.scans.get(small.RangeVar.alias!.aliasname!) : undefined;
  const query = scan
    ? enclose(scan, parent)
    : 'RangeSubselect' in small
      ? small.RangeSubselect.subquery
      : asSelect(small) && small;
  const [source] = asSelect(query || undefined)?.fromClause ?? [];
  const known = source && 'RangeVar' in source ? planning.held.get(source.RangeVar.relname!) : undefined;
  if (known) return known.rowEstimate <= budget ? known : undefined;
  const held =
    query && (await sizeOf(query, budget, planning)) <= budget ? await readFirst(query, planning) : undefined;
  if (held) hold(held, query!, planning, scan && small);
  return held;
}
