import type { Node, SelectStmt } from 'libpg-query';
import { distinctValues } from '../catalog/probes.js';
import type { Column } from '../catalog/table.js';
import { asColumn, asOperation, asSelect, cast, columnRef, select, subquery, target, targetsOf } from '../sql/nodes.js';
import { branchesOf, clone, replace } from '../sql/tree.js';
import { assemble } from './assemble.js';
import { conditionsOn } from './conditions.js';
import { hasCollation, outputClauses, referencesTo, returnsSets } from './expressions.js';
import { absence, either, nothing } from './filters/match.js';
import { leaveToQuery, runsByItself } from './filters/subqueries.js';
import { among, constantKindFor } from './filters/values.js';
import { readBinary } from './literals.js';
import { narrowTo } from './narrowing.js';
import { windowOf } from './row-window.js';
import type { HeldSource } from './plan.js';
import type { Planning } from './planning.js';
import { allRanges, hasImplicitColumns, outputNames, rangesIn } from './ranges.js';
import type { Scan } from './scan.js';
import { columnTypeOf } from './schema.js';

/**
 * A join's small side is read first, and its keys filter the large side. Its rows are held for the query itself, since
 * reading it again could give other rows.
 */

export const MAX_HELD_ROWS = 10_000;

/** A condition that keeps only the rows whose column has one of the values of a subquery's output. */
interface Link {
  readonly condition: Node;
  readonly column: Column;
  /** The SelectStmt node, or a scan's own. */
  readonly small: Node;
  readonly output: string | number;
  readonly matchesNull: boolean;
  /** Having one of the values is all that the condition asks. */
  readonly isWhole: boolean;
}

function linksOf(condition: Node, scan: Scan, select: SelectStmt, { types }: Planning): Link[] {
  const bare = (node: Node | undefined): Node | undefined => node && types.withoutLosslessCasts(node);
  if ('SubLink' in condition) {
    const { subLinkType, operName, testexpr, subselect } = condition.SubLink;
    if (subLinkType !== 'ANY_SUBLINK' || operName) return [];
    return ('RowExpr' in testexpr! ? testexpr.RowExpr.args! : [testexpr]).flatMap((value, output, row) => {
      const column = scan.columnOf(bare(value));
      return column
        ? [{ condition, column, small: subselect!, output, matchesNull: false, isWhole: row.length === 1 }]
        : [];
    });
  }
  const negated =
    'BoolExpr' in condition && condition.BoolExpr.boolop === 'NOT_EXPR' ? condition.BoolExpr.args![0] : undefined;
  const { operator, left, right } = asOperation(negated, 'AEXPR_DISTINCT') ?? asOperation(condition) ?? {};
  const [near, far] = scan.columnOf(bare(left)) ? [left, right] : [right, left];
  const column = scan.columnOf(bare(near));
  const { range = '', name } = asColumn(bare(far)) ?? {};
  const small = range === scan.range ? undefined : rangesIn(select.fromClause).get(range);
  return operator === '=' && column && small && name !== undefined
    ? [{ condition, column, small, output: name, matchesNull: negated !== undefined, isWhole: !negated }]
    : [];
}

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

/** Runs a subquery, and puts its rows in its place. */
async function hold(query: Node, planning: Planning): Promise<HeldSource | undefined> {
  const branches = branchesOf(asSelect(query)!);
  const targets = targetsOf(branches[0]!);
  const types = targets.map(({ val }) => planning.types.of(val));
  const columns = types.flatMap((type, i) =>
    columnTypeOf(type) ? [{ ...columnTypeOf(type)!, name: `column${i + 1}` }] : [],
  );
  if (branches.length > 1 || targets.length === 0 || columns.length < targets.length || hasCollation(query))
    return undefined;
  const plan = await assemble(clone(query), planning);
  const tuples = await planning.context.run(plan).catch(leaveToQuery);
  if (!tuples) return undefined;
  const range = `pg_elastigres_held_${planning.held.size + 1}`;
  const held: HeldSource = {
    kind: 'held',
    range,
    columns,
    plan,
    tuples,
    rowEstimate: fieldsOf(tuples, 0).length,
    notes: [],
  };
  planning.held.set(range, held);
  const targetList = targets.map(({ name = '?column?' }, i) =>
    target(name, cast(columnRef(range, columns[i]!.name), types[i]!)),
  );
  replace(query, select({ targetList, fromClause: [{ RangeVar: { relname: range, alias: { aliasname: range } } }] }));
  return held;
}

function fieldsOf(tuples: Buffer, position: number): (Buffer | null)[] {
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
function enclose(scan: Scan, parent: SelectStmt): Node | undefined {
  const names = new Set(referencesTo(scan.range, parent).map((reference) => asColumn(reference)!.name));
  if (names.has(undefined)) return undefined;
  const targetList = [...names].map((name) => target(name!, columnRef(scan.range, name!)));
  return select({ targetList, fromClause: [{ ...scan.node }] });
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
  const held = query && (await sizeOf(query, budget, planning)) <= budget ? await hold(query, planning) : undefined;
  if (held && scan) {
    replace(small, subquery(scan.range, query!));
    planning.scans.delete(scan.range);
  }
  return held;
}

/**
 * Returns the links that each row of the scan now meets, though perhaps not in the same row of the small side. A filter
 * that lets most rows through costs more than it saves, and is sent only if the caller `wantsAll`.
 */
export async function pushJoinKeys(
  scan: Scan,
  parent: SelectStmt,
  planning: Planning,
  wantsAll = false,
): Promise<Link[]> {
  const met: Link[] = [];
  if (hasImplicitColumns(parent) || !scan.isLarge) return met;
  for (const link of conditionsOn(scan.node, parent).flatMap((condition) =>
    linksOf(condition, scan, parent, planning),
  )) {
    const { column, small, output } = link;
    const kind = constantKindFor(column.type);
    if (!column.copy?.isSearchable || !column.copy.hasDocValues || column.isArray) continue;
    if (kind === 'float' || column.type === 'inet') continue;
    const selective = wantsAll ? Infinity : (await scan.table.estimate(distinctValues, column)) / 2;
    const held = await holdSmallSide(small, Math.min(MAX_HELD_ROWS, selective), parent, planning);
    if (!held) continue;
    const position =
      'RangeSubselect' in small ? outputNames(small.RangeSubselect).indexOf(String(output)) : Number(output);
    const type = held.columns[position]?.type;
    if (constantKindFor(type) !== kind) continue;
    const keys = fieldsOf(held.tuples, position).flatMap((field) => (field ? [readBinary(type!, field)] : []));
    if (keys.includes(undefined)) continue;
    const { query, isExact } = either([
      await among(scan, column, keys as string[], kind),
      link.matchesNull ? await absence(scan, column) : nothing,
    ]);
    if (narrowTo(scan, query) && isExact && link.isWhole) met.push(link);
  }
  return met;
}
