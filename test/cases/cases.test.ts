// Each JSON file here is a list of cases where SQL over Elasticsearch tends to go wrong, with PostgreSQL's answers.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { connect, range, serve, type Connection, type Row } from '../server/support.js';
import { lackBehind } from '../support/features.js';
import { clusterVersion, createIndex, oracleUrl } from '../support/services.js';

interface Index {
  /** Documents that come before `docs`; `$i` runs from 1 to `count`. */
  generate?: { count: number; doc: string };
  /** JSON texts, so that numbers keep their spelling. */
  docs?: string[];
  settings?: object;
}

interface Query {
  /** `$list(a,b)` stands for the integers from a to b. */
  sql: string;
  timezone?: string;
  unordered?: boolean;
  rows?: Row[];
  sqlstate?: string;
}

interface Case {
  name: string;
  why: string;
  indices: Record<string, Index>;
  /** Makes the same tables in PostgreSQL. */
  postgres: string;
  queries: Query[];
}

const FLOAT_TYPES = [700, 701];
const CONCURRENCY = 4;
/** Pages of two take a larger case thousands of requests, and minutes. Set TINY_PAGES=all to have them anyway. */
const MAX_DOCUMENTS_FOR_TINY_PAGES = process.env.TINY_PAGES === 'all' ? Infinity : 100;

/** LARGE_CASES=none leaves out the few that take most of the time. */
const MAX_DOCUMENTS = process.env.LARGE_CASES === 'none' ? 5000 : Infinity;

/** Cases whose documents Elasticsearch 6 does not take as later versions do. */
const NOT_IN_VERSION_6: Record<string, string> = {
  'epoch-second': 'it drops the fraction of a second',
  'geo-point': 'it refuses one of these spellings of a point',
  'ignore-malformed': 'it refuses one of these malformed values',
};
const { major } = await clusterVersion();

const folder = new URL('.', import.meta.url);
const cases: Case[] = readdirSync(folder)
  .filter((name) => name.endsWith('.json'))
  .flatMap((name) => JSON.parse(readFileSync(new URL(name, folder), 'utf8')));

function documentsOf({ generate, docs = [] }: Index) {
  return [...range(generate?.count ?? 0).map((i) => generate!.doc.replaceAll('$i', String(i))), ...docs];
}

/** Sums of floats depend on their order, so a float that is close enough takes the expected spelling. */
function withExpectedFloats(row: Row, expected: Row | undefined, types: number[]) {
  return row.map((value, i) => {
    const wanted = expected?.[i];
    const isComparable = value && wanted && FLOAT_TYPES.includes(types[i]!) && Number.isFinite(+wanted);
    return isComparable && Math.abs(+wanted - +value) <= 1e-9 * Math.abs(+wanted) ? wanted : value;
  });
}

async function check(db: Connection, { sql, timezone = 'UTC', unordered, rows: expected = [], sqlstate }: Query) {
  const text = sql.replace(/\$list\((\d+),(\d+)\)/g, (_, from, to) => range(to - from + 1, +from).join());
  await db.run(`SET TimeZone = '${timezone}'`);
  if (sqlstate) return assert.equal((await db.failure(text)).code, sqlstate, sql);
  const result = await db.run(text).catch((error) => assert.fail(`${sql}: ${error.code} ${error.message}`));
  const types = result.fields.map(({ dataTypeID }) => dataTypeID);
  const inOrder = (rows: Row[]) =>
    unordered ? rows.toSorted((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1)) : rows;
  const wanted = inOrder(expected);
  const rows = inOrder(result.rows).map((row, i) => withExpectedFloats(row, wanted[i], types));
  assert.deepEqual({ sql, rows }, { sql, rows: wanted });
}

async function load({ indices }: Case) {
  for (const [name, index] of Object.entries(indices)) {
    const { generate: _generate, docs: _docs, ...definition } = index;
    await createIndex(name, definition, documentsOf(index));
  }
}

async function checkServer(url: string, { queries }: Case, pushdown: string) {
  const db = await connect(url, { 'elastigres.pushdown': pushdown });
  try {
    for (const query of queries) await check(db, query);
  } finally {
    await db.client.end();
  }
}

/** Shows that the answers in the files are PostgreSQL's. */
async function checkPostgres({ postgres, queries }: Case) {
  const db = await connect(oracleUrl(), { search_path: 'pg_temp' });
  try {
    await db.run(postgres);
    for (const query of queries) await check(db, query);
  } finally {
    await db.client.end();
  }
}

const [usual, tinyPages, smallPages] = await Promise.all([serve(), serve({ pageSize: 2 }), serve({ pageSize: 500 })]);

describe('cases', { concurrency: CONCURRENCY }, () => {
  for (const trap of cases) {
    const documents = Object.values(trap.indices).flatMap(documentsOf).length;
    if (documents > MAX_DOCUMENTS) continue;
    const isLarge = documents > MAX_DOCUMENTS_FOR_TINY_PAGES;
    test(`${trap.name}: ${trap.why}`, { concurrency: false }, async (t) => {
      const lack = (major === 6 && NOT_IN_VERSION_6[trap.name]) || (await load(trap).catch(lackBehind));
      if (lack) return t.skip(lack);
      await t.test('on PostgreSQL', () => checkPostgres(trap));
      await t.test('with pushdown', () => checkServer(usual, trap, 'on'));
      await t.test('without pushdown', () => checkServer(usual, trap, 'off'));
      await t.test(`in pages of ${isLarge ? 500 : 2}`, () => checkServer(isLarge ? smallPages : tinyPages, trap, 'on'));
    });
  }
});
