import type { Node, SelectStmt, WindowDef } from 'libpg-query';
import { MAX_COLUMNS } from '../catalog/table.js';
import { RANKINGS, type WindowColumn } from '../rows/window-columns.js';
import { asCall, asColumn, columnRef } from '../sql/nodes.js';
import { clone, fingerprint, replace, walk } from '../sql/tree.js';
import { numberOf } from './constants.js';
import { isGrouped, windowCalls } from './expressions.js';
import type { HitSource, Source, SourceColumn } from './plan.js';
import type { Planning } from './planning.js';
import { positionIn, presortKeysOf } from './presort.js';
import { sortsOf, windowOfCall } from './sorts.js';

/** The parser's code for no frame clause. These functions ignore a frame, but a bad one is an error. */
const DEFAULT_FRAME = 1058;
const DIRECTIONS = new Map([
  ['lag', -1],
  ['lead', 1],
]);

async function windowColumnOf(call: Node, source: HitSource, { context }: Planning): Promise<WindowColumn | undefined> {
  const { name, args } = asCall(call) ?? { name: '', args: [] };
  const kind = RANKINGS.find((ranking) => ranking === name);
  if (kind) return { kind };
  const [value, distance, fallback] = args;
  const [direction, position] = [DIRECTIONS.get(name), positionIn(source, value)];
  if (!direction || position < 0 || fallback) return undefined;
  const offset = distance ? await numberOf(distance, context) : 1;
  return offset === undefined ? undefined : { kind: 'neighbour', position, offset: direction * offset };
}

function soleWindow(calls: readonly Node[], select: SelectStmt): WindowDef | undefined {
  const windows = calls.map((call) => windowOfCall(call, select));
  const [window] = windows;
  return window?.frameOptions === DEFAULT_FRAME && new Set(windows.map(fingerprint)).size === 1 ? window : undefined;
}

/** The call as it reads over the columns of the scan's own table. */
function overScanTable(call: Node, window: WindowDef, source: HitSource): Node {
  const copy = clone<Node>({ FuncCall: { ...asCall(call)!.call, over: { ...window, name: undefined } } });
  walk(copy, (node) => {
    if (asColumn(node)) replace(node, columnRef(`c${positionIn(source, node) + 1}`));
  });
  return copy;
}

/**
 * Where a SELECT of a presorted source only ranks its rows or looks at their neighbours, makes those calls columns of
 * the source. Returns the sources that then stand for it, or undefined.
 */
export async function withWindowColumns(
  source: HitSource,
  select: SelectStmt,
  planning: Planning,
): Promise<Source[] | undefined> {
  const { range, presort, rowEstimate } = source;
  const calls = windowCalls(select);
  const window = soleWindow(calls, select);
  if (!presort || !window || select.whereClause || isGrouped(select, planning.context)) return undefined;
  const { partitionClause = [], orderClause = [] } = window;
  const keys = presortKeysOf(sortsOf([...partitionClause, ...orderClause]), source, planning);
  if (!keys?.length) return undefined;
  const distinct = new Map(calls.map((call) => [fingerprint(call), call]));
  if (source.columns.length + distinct.size > MAX_COLUMNS) return undefined;
  const columns = await Promise.all([...distinct.values()].map((call) => windowColumnOf(call, source, planning)));
  if (!columns.every((column) => column !== undefined)) return undefined;

  const outputs = [
    ...source.columns.map((_, i) => columnRef(`c${i + 1}`)),
    ...[...distinct.values()].map((call) => overScanTable(call, window, source)),
  ];
  const added = columns.map((column, i): SourceColumn => {
    const { type, isArray } =
      column.kind === 'neighbour' ? source.columns[column.position]! : ({ type: 'int8', isArray: false } as const);
    return { name: `pg_elastigres_window_${i + 1}`, type, isArray };
  });
  const prints = [...distinct.keys()];
  for (const call of calls) replace(call, columnRef(range, added[prints.indexOf(fingerprint(call))]!.name));
  const partitionKeys = presortKeysOf(sortsOf(partitionClause), source, planning)!.length;
  const input = { ...source, outputs, window: { keys, partitionKeys, columns } };
  return [{ kind: 'windowed', range, input, columns: [...source.columns, ...added], rowEstimate, notes: [] }, input];
}
