// A client program takes its server from the PG* variables. It prints "## name" before the outcome of each check,
// and a line that starts with "!!" if one fails. With CHECK set, it runs only the check of that name.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import pg from 'pg';
import { oracleUrl } from '../../support/services.js';
import { environmentFor } from './environment.js';

export function elastigresUrl() {
  const url = process.env.ELASTIGRES_URL;
  if (!url) throw new Error('ELASTIGRES_URL is not set: run these tests with "npm run test:clients"');
  return url;
}

/** Runs until it is cancelled. */
export const endlessQuery = 'SELECT count(*) FROM weblogs a, weblogs b WHERE a.id + b.id < 0';

interface RunOptions {
  input?: string;
  env?: NodeJS.ProcessEnv;
}

/** What a program prints. A crash or a hang fails the check during which it happened. */
export function runProgram([file, ...args]: string[], url: string, { input, env }: RunOptions = {}) {
  const options = {
    env: { ...environmentFor(url), ENDLESS_QUERY: endlessQuery, ...env },
    timeout: 600_000,
    maxBuffer: 2 ** 28,
  };
  return new Promise<string>((resolve) => {
    const child = execFile(file!, args, options, (error, stdout, stderr) =>
      resolve(error ? `${stdout}\n!! ended with ${error.signal ?? error.code}: ${stderr}` : stdout),
    );
    child.stdin!.end(input);
  });
}

export function checksIn(output: string) {
  const [preamble, ...sections] = output.split(/^## /m);
  assert.equal(preamble, '');
  assert.notEqual(sections.length, 0);
  return new Map(sections.map((section) => section.split('\n')).map(([name, ...lines]) => [name!, lines]));
}

export function assertSameOutcome(actual: string[] | undefined, expected: string[]) {
  assert.doesNotMatch(expected.join('\n'), /^!!/m, `the check fails on PostgreSQL itself:\n${expected.join('\n')}`);
  assert.notEqual(expected.join(''), '', 'the check shows nothing');
  assert.ok(actual, 'the program ended before this check');
  // The first difference says enough, and a diff of whole tables is slow.
  const line = Array.from({ length: Math.max(actual.length, expected.length) }).findIndex(
    (_, i) => actual[i] !== expected[i],
  );
  if (line >= 0) assert.deepEqual(actual.slice(line, line + 3), expected.slice(line, line + 3));
}

/** Runs a program against both servers, and makes a test of each of its checks. */
export async function compareProgram(client: string, run: (url: string) => Promise<string>) {
  const [ours, theirs] = await Promise.all([elastigresUrl(), oracleUrl()].map(run));
  const actual = checksIn(ours!);
  for (const [name, expected] of checksIn(theirs!))
    test(`${client}: ${name}`, () => assertSameOutcome(actual.get(name), expected));
}

export async function connected<Result>(url: string, use: (client: pg.Client) => Promise<Result>) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return await use(client);
  } finally {
    await client.end();
  }
}

/** A test that node-postgres gets the same from both servers. */
export function compareSession(name: string, use: (client: pg.Client, url: string) => Promise<unknown>) {
  test(name, { timeout: 600_000 }, async () => {
    const on = (url: string) => connected(url, (client) => use(client, url));
    const expected = await on(oracleUrl());
    assert.notEqual(expected, undefined);
    assert.deepEqual(await on(elastigresUrl()), expected);
  });
}
