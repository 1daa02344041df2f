import { after } from 'node:test';
import { Parser } from 'pg-protocol/dist/parser.js';
import type { Engines, Execution, ScanFeed, TableDefinition } from '#src/engine/contract.js';
import { startEngines, type EngineOptions } from '#src/engine/pool.js';
import { scanTableName } from '#src/engine/scan-tables.js';
import type { RowStream, StatementContext } from '#src/sql/result.js';

export type Row = (string | null)[];

export function context(overrides: Partial<StatementContext> = {}): StatementContext {
  return {
    user: 'alice',
    database: 'shop',
    processId: 7,
    settings: new Map(),
    transactionStart: Date.now(),
    signal: new AbortController().signal,
    notify: () => {},
    ...overrides,
  };
}

export function table(name: string, columns: string[], rest: Partial<TableDefinition> = {}): TableDefinition {
  const definitions = columns.map((column) => ({ name: column, type: 'int4', isArray: false }) as const);
  return { schema: 'public', name, version: columns.join(), columns: definitions, ...rest };
}

export async function drain(stream: RowStream) {
  const rows: Row[] = [];
  for (;;) {
    const next = await stream.next();
    if ('tag' in next) return { rows, ...next };
    const before = rows.length;
    new Parser().parse(next.bytes, (message) => rows.push((message as unknown as { fields: Row }).fields));
    if (next.count === 0 || rows.length - before !== next.count) throw new Error('a batch is not `count` whole rows');
  }
}

type Options = Partial<Execution & StatementContext & Omit<Parameters<Engines['execute']>[0], 'context'>>;

/** A pool that closes after the test or file that starts it. */
export async function startPool(poolOptions?: Partial<EngineOptions>) {
  const engines = await startEngines(poolOptions);
  after(() => engines.close());
  const stream = (sql: string, options: Options = {}) =>
    engines.execute(
      { tables: [], ...options, context: context(options) },
      { parameters: [], resultFormats: [], scans: [], ...options, sql },
    );
  const rows = async (sql: string, options?: Options) => (await drain(stream(sql, options))).rows;
  const value = async (sql: string, options?: Options) => (await rows(sql, options))[0]?.[0];
  return { engines, stream, rows, value };
}

const INTEGER = [{ type: 'int4', isArray: false }] as const;

export function scanName(slot = 0) {
  return `pg_elastigres.${scanTableName(slot, INTEGER)}`;
}

/** Tuples of one integer each, counting up from `first`. */
export function integers(first: number, count: number) {
  const chunk = Buffer.alloc(count * 10);
  for (let index = 0; index < count; index++) {
    chunk.writeInt16BE(1, index * 10);
    chunk.writeInt32BE(4, index * 10 + 2);
    chunk.writeInt32BE(first + index, index * 10 + 6);
  }
  return chunk;
}

export function feed(open: ScanFeed['open'], rowEstimate = 1000): ScanFeed {
  return { columns: INTEGER, rowEstimate, open };
}

export function feedOf(...chunks: Buffer[]) {
  return feed(async function* () {
    yield* chunks;
  });
}

export function deferred() {
  let resolve!: () => void;
  const promise = new Promise<void>((settle) => (resolve = settle));
  return { promise, resolve };
}
