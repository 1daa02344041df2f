import assert from 'node:assert/strict';
import { createIndex, oracleUrl } from '../support/services.js';
import { WireClient } from '../support/wire-client.js';

export const ROWS = 600;
export const PAGE_SIZE = 100;

export const mappings = {
  properties: { n: { type: 'integer' }, k: { type: 'keyword' }, m: { type: 'integer' }, note: { type: 'text' } },
};

/** The notes are long, so that reading the other columns packed pays, and so that sorts spill. */
export const documents = Array.from({ length: ROWS }, (_, i) => ({
  n: i + 1,
  k: i % 50 === 0 ? null : `k${i % 3}`,
  m: i % 250,
  note: `${i} ${'lorem '.repeat(60)}`,
}));

export const createTable = (name: string) =>
  createIndex(name, { mappings, settings: { number_of_shards: 2 } }, documents);

/** One for each way of reading. */
const QUERIES = {
  scroll: 'SELECT n, note FROM $t',
  packed: 'SELECT n, k FROM $t',
  sorted: 'SELECT n, k FROM $t ORDER BY n DESC LIMIT 350',
  lookup: 'SELECT n, k FROM $t WHERE n IN (7, 51, 599)',
  count: 'SELECT count(*), min(n), sum(m) FROM $t WHERE n > 100',
  groups: 'SELECT k, count(*), max(n) FROM $t GROUP BY k',
  partedGroups: 'SELECT m, count(*) FROM $t GROUP BY m',
  pagedGroups: 'SELECT n / 2, count(*) FROM $t GROUP BY 1',
  join: 'SELECT a.n, b.k FROM $t a JOIN $t b ON a.m = b.n WHERE length(a.note) > 0',
  spilling: "SET LOCAL work_mem = '64kB'; SELECT n, rank() OVER (ORDER BY md5(note), note) FROM $t",
  cursor: 'DECLARE c CURSOR FOR SELECT n, note FROM $t; FETCH 150 c; FETCH ALL c',
  scrollable: 'DECLARE c SCROLL CURSOR FOR SELECT n, m FROM $t; FETCH ALL c; FETCH BACKWARD ALL c',
  copy: 'COPY (SELECT n, k, length(note) FROM $t) TO STDOUT',
};

export interface Query {
  name: string;
  sql: string;
  /** PostgreSQL's rows, sorted. */
  answer: string[];
}

export async function ask(client: WireClient, sql: string) {
  const replies = await client.query(sql);
  assert.equal(replies.at(-1), 'Z I', `the session did not outlive ${sql}: ${replies.at(-2)}`);
  const rows = replies.filter((reply) => /^d /i.test(reply)).sort();
  return { rows, error: replies.find((reply) => reply.startsWith('ERROR')) };
}

export async function queriesOver(table: string): Promise<Query[]> {
  const oracle = await WireClient.login(oracleUrl());
  await oracle.query(`CREATE TEMPORARY TABLE ${table} AS SELECT * FROM
    json_to_recordset('${JSON.stringify(documents)}') AS d (n integer, k varchar, m integer, note varchar)`);
  const queries = [];
  for (const [name, text] of Object.entries(QUERIES)) {
    const sql = text.replaceAll('$t', table);
    const { rows, error } = await ask(oracle, sql);
    assert.ok(!error && rows.length > 0, `PostgreSQL did not answer ${sql}: ${error}`);
    queries.push({ name, sql, answer: rows });
  }
  oracle.close();
  return queries;
}

/** Requires the whole answer, or else an error after none but right rows. Returns the error. */
export async function requireAnswerOrError(client: WireClient, { sql, answer }: Query, circumstance: string) {
  const { rows, error } = await ask(client, sql);
  if (!error) assert.deepEqual(rows, answer, `${sql} is wrong ${circumstance}`);
  let next = 0;
  for (const row of rows) {
    next = answer.indexOf(row, next) + 1;
    assert.ok(next > 0, `${sql} gave the stray row ${row} ${circumstance}`);
  }
  return error;
}

export async function requireAnswers(client: WireClient, queries: Query[], circumstance: string) {
  for (const query of queries)
    assert.equal(await requireAnswerOrError(client, query, circumstance), undefined, `${query.sql} ${circumstance}`);
}
