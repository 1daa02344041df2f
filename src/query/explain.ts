import type { ExplainStmt } from 'libpg-query';
import { groupSearchBody } from '../elastic/groups/read.js';
import { hitSearchBody } from '../elastic/hits.js';
import type { Plan, Source } from '../planner/plan.js';
import { SqlError, SqlState } from '../sql/error.js';
import { constantText, definitionsOf } from '../sql/options.js';
import type { RowStream } from '../sql/result.js';
import { encodeRows } from '../wire/data-rows.js';
import type { Attempt } from './attempt.js';
import { batchesOf, streamOf } from './streams.js';

/** Laid out as PostgreSQL's own JSON plans are. */
interface PlanNode {
  readonly 'Node Type': string;
  readonly 'Relation Name'?: string;
  readonly Alias?: string;
  readonly 'Startup Cost': number;
  readonly 'Total Cost': number;
  readonly 'Plan Rows': number;
  readonly 'Plan Width': number;
  readonly 'Actual Rows'?: number;
  readonly 'Actual Total Time'?: number;
  readonly Requests?: number;
  readonly 'Bytes Received'?: number;
  readonly Request?: object;
  readonly SQL?: string;
  readonly Notes?: readonly string[];
  readonly Plans?: readonly PlanNode[];
}

/** PostgreSQL's. All but the first two change nothing here. */
const OPTIONS = 'analyze format verbose costs settings generic_plan buffers serialize wal timing summary memory'.split(
  ' ',
);
/** What PostgreSQL charges for handling a row. */
const ROW_COST = 0.01;
const COLUMN_BYTES = 16;

function estimates(
  rows: number,
  columns: number,
): Pick<PlanNode, 'Startup Cost' | 'Total Cost' | 'Plan Rows' | 'Plan Width'> {
  return {
    'Startup Cost': 0,
    'Total Cost': Math.round(rows) * ROW_COST,
    'Plan Rows': Math.round(rows),
    'Plan Width': columns * COLUMN_BYTES,
  };
}

function describeSource(source: Source, attempt: Attempt, isAnalyzed: boolean): PlanNode {
  const common = {
    Alias: source.range,
    ...estimates(source.rowEstimate, source.columns.length),
    Notes: source.notes.map((note) => note()),
  };
  if (source.kind === 'held')
    return {
      'Node Type': 'Read First',
      ...common,
      Plans: [describePlan(source.plan, false, attempt, isAnalyzed)],
    };
  if (source.kind === 'windowed')
    return {
      'Node Type': 'Sort and Add Window Columns',
      ...common,
      Plans: [describeSource(source.input, attempt, isAnalyzed)],
    };
  if (source.kind === 'external')
    return { 'Node Type': 'External Scan', 'Relation Name': source.table.name, ...common };
  const usage = isAnalyzed ? attempt.reader.usage.get(source) : undefined;
  return {
    'Node Type': source.kind === 'hits' ? 'Cluster Search' : 'Cluster Aggregation',
    'Relation Name': source.table.table.index,
    ...common,
    'Actual Rows': usage?.rows,
    'Actual Total Time': usage?.milliseconds,
    Requests: usage?.requests,
    'Bytes Received': usage?.bytes,
    Request:
      source.kind === 'hits'
        ? { size: source.search.limit, ...hitSearchBody(source.search) }
        : groupSearchBody(source.search),
  };
}

function describePlan(plan: Plan, isDirect: boolean, attempt: Attempt, isAnalyzed: boolean): PlanNode {
  const sources = plan.sources.filter((source) => !(source.kind === 'hits' && source.window));
  return {
    'Node Type': isDirect ? 'Send to Client' : 'Finish in PostgreSQL',
    ...estimates(
      sources.reduce((sum, source) => sum + source.rowEstimate, 0),
      sources.flatMap(({ columns }) => columns).length,
    ),
    SQL: isDirect ? undefined : plan.finishingSql(),
    Plans: sources.map((source) => describeSource(source, attempt, isAnalyzed)),
  };
}

function linesOf(node: PlanNode): string[] {
  const on = node['Relation Name']
    ? ` on ${node['Relation Name']}${node.Alias === node['Relation Name'] ? '' : ` ${node.Alias}`}`
    : '';
  const cost = `  (cost=0.00..${node['Total Cost'].toFixed(2)} rows=${node['Plan Rows']} width=${node['Plan Width']})`;
  const traffic = node.Requests === undefined ? '' : ` requests=${node.Requests} bytes=${node['Bytes Received']}`;
  const actual =
    node['Actual Rows'] === undefined
      ? ''
      : ` (actual time=${node['Actual Total Time']!.toFixed(3)} rows=${node['Actual Rows']}${traffic})`;
  const details = [
    node.SQL && `SQL: ${node.SQL}`,
    node.Request && `Request: ${JSON.stringify(node.Request)}`,
    ...(node.Notes ?? []),
  ];
  return [
    node['Node Type'] + on + cost + actual,
    ...details.flatMap((detail) => (detail ? [`  ${detail}`] : [])),
    ...(node.Plans ?? []).flatMap((child) => linesOf(child).map((line, i) => (i === 0 ? '  ->  ' : '      ') + line)),
  ];
}

function readOptions({ options }: ExplainStmt): { isAnalyzed: boolean; isJson: boolean } {
  const values = new Map(definitionsOf(options).map(({ defname, arg }) => [defname, constantText(arg).toLowerCase()]));
  const unknown = [...values.keys()].find((name) => !OPTIONS.includes(name ?? ''));
  if (unknown) throw new SqlError(SqlState.syntaxError, `unrecognized EXPLAIN option "${unknown}"`);
  const format = values.get('format') ?? 'text';
  if (format !== 'text' && format !== 'json') {
    throw new SqlError(SqlState.featureNotSupported, `EXPLAIN format "${format}" is not supported over indices`, {
      hint: 'Use TEXT or JSON.',
    });
  }
  return { isAnalyzed: !/^(false|off|0)$/.test(values.get('analyze') ?? 'false'), isJson: format === 'json' };
}

/** `started` is when planning began, by `performance.now`. */
export async function explain(
  statement: ExplainStmt,
  plan: Plan,
  attempt: Attempt,
  started: number,
): Promise<RowStream> {
  const { isAnalyzed, isJson } = readOptions(statement);
  const planned = performance.now();
  const isDirect = await attempt.isDirect(plan);
  let rows = 0;
  if (isAnalyzed) for await (const batch of batchesOf(await attempt.open(plan, []))) rows += batch.count;
  const times = isAnalyzed
    ? { 'Planning Time': planned - started, 'Execution Time': performance.now() - planned }
    : undefined;
  const root = {
    ...describePlan(plan, isDirect, attempt, isAnalyzed),
    ...(times && { 'Actual Rows': rows, 'Actual Total Time': times['Execution Time'] }),
  };
  const lines = isJson
    ? [JSON.stringify([{ Plan: root, ...times }], undefined, 2)]
    : [...linesOf(root), ...Object.entries(times ?? {}).map(([label, time]) => `${label}: ${time.toFixed(3)} ms`)];
  return streamOf([encodeRows(lines.map((line) => [Buffer.from(line)]))].values(), { tag: 'EXPLAIN' });
}
