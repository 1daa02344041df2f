import type { Node, SelectStmt } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import { asColumn, asSelect, columnRef, namesOf, select, subquery, target, targetsOf, typedRow } from '../sql/nodes.js';
import { printSql } from '../sql/printer.js';
import { branchesOf, replace, selectsIn, walk } from '../sql/tree.js';
import type { ExternalScan } from './external-scan.js';
import { hitSourceOf } from './hit-source.js';
import { windowOf } from './row-window.js';
import type { Plan, Shortcut, Source } from './plan.js';
import type { Planning } from './planning.js';
import { withPresort } from './presort.js';
import { aliasOf, allRanges, rangesIn, readsOnly } from './ranges.js';
import { restoreRepeatedSubqueries } from './rewrite/repeats.js';
import type { Scan } from './scan.js';
import { isHiddenColumn } from './schema.js';
import { searchColumnType } from './search/columns.js';
import { withWindowColumns } from './window-columns.js';

/** Stands for a reference to a whole row, which must keep the table's type and show no hidden column. */
const WHOLE_ROW = 'pg_elastigres_row';

type AnyScan = Scan | ExternalScan;

/** What the finishing SQL needs of one scan. */
interface Demand {
  readonly names: Set<string>;
  readonly wholeRows: Node[];
  /** It lies in a join with an alias, which names its columns by position. */
  isPositional: boolean;
}

function demandsOf(tree: Node, scans: readonly AnyScan[]): Map<string, Demand> {
  const demands = new Map(
    scans.map(({ range }): [string, Demand] => [range, { names: new Set(), wholeRows: [], isPositional: false }]),
  );
  walk(tree, (node) => {
    const { range = '', name } = asColumn(node) ?? {};
    if (name === undefined) demands.get(range)?.wholeRows.push(node);
    else demands.get(range)?.names.add(name);
    if (!('JoinExpr' in node) || !(node.JoinExpr.usingClause ?? node.JoinExpr.alias)) return;
    const members = rangesIn(node);
    for (const scan of scans.filter(({ range }) => members.has(range))) {
      const demand = demands.get(scan.range)!;
      demand.isPositional ||= node.JoinExpr.alias !== undefined;
      for (const used of namesOf(node.JoinExpr.usingClause)) if (scan.columns.has(used)) demand.names.add(used);
    }
  });
  return demands;
}

function columnNames(scan: AnyScan, { names, wholeRows, isPositional }: Demand): string[] {
  const hidden = [...names].filter((name) => !scan.columns.has(name));
  const system = hidden.find((name) => !isHiddenColumn(name) && !searchColumnType(name));
  if (system !== undefined) {
    throw new SqlError(SqlState.featureNotSupported, `an index has no system column "${system}"`, {
      hint: 'Use _id or _index.',
    });
  }
  if (isPositional && hidden.length + wholeRows.length > 0) {
    throw new SqlError(
      SqlState.featureNotSupported,
      'hidden columns and whole rows cannot be used inside a join that has an alias',
    );
  }
  return isPositional || wholeRows.length > 0 ? [...scan.columns.keys(), ...hidden] : [...names];
}

/** The ranges that PostgreSQL certainly reads once. A join or a correlated subquery may start others again. */
function rangesReadOnce(query: SelectStmt): string[] {
  return branchesOf(query).flatMap(({ fromClause: [item, ...others] = [] }) => {
    if (!item || others.length > 0 || 'JoinExpr' in item) return [];
    return 'RangeSubselect' in item
      ? rangesReadOnce(asSelect(item.RangeSubselect.subquery)!)
      : (aliasOf(item)?.aliasname ?? []);
  });
}

function wholeRow(scan: AnyScan): Node {
  const { schema, name } = 'external' in scan ? scan.external : scan.table.table;
  const args = [...scan.columns.keys()].map((_, i) => columnRef(`c${i + 1}`));
  return target(WHOLE_ROW, typedRow(args, schema, name));
}

/** Puts the engine's scan tables in place of the tables. */
function printFinishing(
  tree: Node,
  sources: readonly Source[],
  demands: ReadonlyMap<string, Demand>,
  planning: Planning,
): string {
  const top = asSelect(tree)!;
  const replacements = new Map<string | undefined, Node>();
  const readOnce = new Set(rangesReadOnce(top));
  const ctes: Node[] = [];
  const fromSlot = (slot: number): Node[] => [{ RangeVar: planning.context.scanTable(slot, sources[slot]!.columns) }];
  sources.forEach(({ range, columns, outputs }, slot) => {
    if (outputs) return;
    const targetList = columns.map(({ name }, i) => target(name, columnRef(`c${i + 1}`)));
    const wholeRows = demands.get(range)?.wholeRows ?? [];
    if (wholeRows.length > 0) targetList.push(wholeRow(planning.scans.get(range) ?? planning.externals.get(range)!));
    for (const reference of wholeRows) replace(reference, columnRef(range, WHOLE_ROW));
    let query = select({ targetList, fromClause: fromSlot(slot) });
    const more = sources[slot + 1]?.outputs?.map((value, i) => target(columns[i]!.name, value));
    const rarg = more && asSelect(select({ targetList: more, fromClause: fromSlot(slot + 1) }));
    if (rarg) query = select({ op: 'SETOP_UNION', all: true, larg: asSelect(query), rarg });
    const ctename = `pg_elastigres_scan_${slot + 1}`;
    if (readOnce.has(range)) return void replacements.set(range, subquery(range, query));
    ctes.push({ CommonTableExpr: { ctename, ctequery: query, ctematerialized: 'CTEMaterializeAlways' } });
    replacements.set(range, { RangeVar: { relname: ctename, inh: true, alias: { aliasname: range } } });
  });
  // Rewriting an aggregate may have copied a subquery, and with it a reference to a table.
  walk(tree, (node) => {
    const replacement = 'RangeVar' in node && replacements.get(node.RangeVar.alias?.aliasname);
    if (replacement) replace(node, replacement);
    return !replacement;
  });
  restoreRepeatedSubqueries(tree);
  if (ctes.length > 0) top.withClause = { ...top.withClause, ctes: [...ctes, ...(top.withClause?.ctes ?? [])] };
  return printSql(tree);
}

async function shortcutOf(
  top: SelectStmt,
  [source, ...others]: readonly Source[],
  planning: Planning,
): Promise<Shortcut | undefined> {
  const {
    targetList: _,
    fromClause = [],
    limitCount: _count,
    limitOffset: _offset,
    limitOption: _option,
    op: _op,
    ...clauses
  } = top;
  if (source?.kind !== 'hits' || others.length > 0 || Object.values(clauses).some((clause) => clause !== undefined))
    return undefined;
  if (fromClause.length !== 1 || !('RangeVar' in fromClause[0]!)) return undefined;
  const positions = new Map<string | undefined, number>(source.columns.map(({ name }, i) => [name, i]));
  const outputs = targetsOf(top).map(({ val }) => positions.get(asColumn(val)?.name) ?? -1);
  const window = outputs.includes(-1) ? undefined : await windowOf(top, planning.context);
  return window && { source, outputs, ...window };
}

/** Makes a plan of a SELECT to which the rules have been applied. */
export async function assemble(tree: Node, planning: Planning): Promise<Plan> {
  const ranges = [...allRanges(tree).keys()];
  const scans = ranges.flatMap((range) => planning.scans.get(range) ?? []);
  const held = ranges.flatMap((range) => planning.held.get(range) ?? []);
  const externals = ranges.flatMap((range) => planning.externals.get(range) ?? []);
  const demands = demandsOf(tree, [...scans, ...externals]);
  const sourcesOf = async (scan: Scan): Promise<Source[]> => {
    const { range, table, notes, groups, strays } = scan;
    if (groups)
      return [
        { kind: 'groups', range, table, notes, trials: scan.search.trials, ...groups },
        ...(strays ? [strays] : []),
      ];
    // PostgreSQL needs to know which side of a join is the small one.
    if (ranges.length > 1 && scans.length + held.length + externals.length > 1 && scan.isLarge) await scan.rows();
    const demand = demands.get(range)!;
    const source = await hitSourceOf(scan, columnNames(scan, demand), planning);
    const reader = selectsIn(tree).find((candidate) => readsOnly(candidate, scan.node));
    if (!reader) return [source];
    const sorted = withPresort(source, reader, planning);
    return (demand.wholeRows.length === 0 && (await withWindowColumns(sorted, reader, planning))) || [sorted];
  };
  const reads = externals.map((scan) => scan.source(columnNames(scan, demands.get(scan.range)!)));
  const sources = [...(await Promise.all([...scans.map(sourcesOf), ...reads])).flat(), ...held];
  let sql: string | undefined;
  return {
    sources,
    shortcut: await shortcutOf(asSelect(tree)!, sources, planning),
    finishingSql: () => (sql ??= printFinishing(tree, sources, demands, planning)),
  };
}
