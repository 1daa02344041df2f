import assert from 'node:assert/strict';
import { after } from 'node:test';
import pg from 'pg';
import { startServer } from '../support/server.js';
import { cluster } from '../support/services.js';

export type Row = (string | null)[];

export interface PlanNode {
  'Node Type': string;
  'Relation Name'?: string;
  'Actual Rows'?: number;
  'Bytes Received'?: number;
  Requests?: number;
  Request?: { size?: number; query: object; sort?: unknown[]; aggs?: object };
  SQL?: string;
  Notes?: string[];
  Plans?: PlanNode[];
}

export const range = (count: number, from = 1) => Array.from({ length: count }, (_, i) => from + i);

/** A mapping; a string stands for a field of that type. */
export function fields(types: Record<string, string | object>) {
  const entries = Object.entries(types).map(([name, type]) => [name, typeof type === 'string' ? { type } : type]);
  return { properties: Object.fromEntries(entries) };
}

export const write = (index: string, id: number, document: unknown) =>
  cluster('PUT', `${index}/_doc/${id}?refresh=true`, document);

const cleanups: (() => unknown)[] = [];
after(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

/** Runs after the file's tests, in reverse order of registration. */
export const atEnd = (cleanup: () => unknown) => void cleanups.push(cleanup);

export async function serve(options?: Parameters<typeof startServer>[0]) {
  const server = await startServer(options);
  atEnd(() => server.close());
  return server.url;
}

/** A node-postgres connection that leaves values as the server wrote them. */
export async function connect(url: string, settings: Record<string, string> = {}) {
  const types = { getTypeParser: () => (text: string) => text } as unknown as pg.CustomTypesConfig;
  const client = new pg.Client({ connectionString: url, types });
  await client.connect();
  atEnd(() => client.end());
  for (const [name, value] of Object.entries(settings)) await client.query(`SET ${name} = '${value}'`);

  const run = (text: string, values?: unknown[]) => client.query<Row>({ text, values, rowMode: 'array' });
  const rows = async (sql: string, values?: unknown[]) => (await run(sql, values)).rows;
  const value = async (sql: string, values?: unknown[]) => (await rows(sql, values))[0]![0];
  return {
    client,
    run,
    rows,
    value,
    /** Each row as psql's unaligned format shows it, but with NULL spelt out. */
    lines: async (sql: string, values?: unknown[]) =>
      (await rows(sql, values)).map((row) => row.map((cell) => cell ?? 'NULL').join('|')),
    names: async (sql: string) => (await run(sql)).fields.map(({ name }) => name),
    failure: (sql: string, values?: unknown[]) =>
      rows(sql, values).then(
        (found) => assert.fail(`${sql} gave ${found.length} rows and no error`),
        (error: pg.DatabaseError) => error,
      ),
    plan: async (sql: string, values?: unknown[]): Promise<PlanNode> =>
      JSON.parse((await value(`EXPLAIN (ANALYZE, FORMAT JSON) ${sql}`, values))!)[0].Plan,
  };
}

export type Connection = Awaited<ReturnType<typeof connect>>;

/** The nodes of a plan that send requests to the cluster. */
export const sourcesOf = (node: PlanNode): PlanNode[] =>
  node.Request ? [node] : (node.Plans ?? []).flatMap(sourcesOf);
