import { hash } from 'node:crypto';
import type pg from 'pg';
import { parseStatement } from '#src/sql/parser.js';
import { streamRows, type Row } from './client.js';

/** What is kept of a result to compare it, in bounded memory. */
export interface Answer {
  readonly count: number;
  readonly isFloat: readonly boolean[];
  /** All the rows, in a canonical order, unless there are too many. */
  readonly rows?: readonly Row[];
  /** The sum of a hash of each row, with its position if order matters. */
  readonly digest: bigint;
}

const floatTypes = new Set([700, 701]);
const tolerance = 1e-9;

function isOrdered(sql: string): boolean {
  const { tree } = parseStatement(sql);
  return 'SelectStmt' in tree && tree.SelectStmt.sortClause !== undefined;
}

/** Floats decide last, as rounding must not pair up different rows. */
function sorted(rows: readonly Row[], isFloat: readonly boolean[]): Row[] {
  const keyed = rows.map((row) => ({
    row,
    exact: JSON.stringify(row.filter((_, i) => !isFloat[i])),
    floats: row.filter((_, i) => isFloat[i]).map((value) => Number(value ?? -Infinity)),
  }));
  keyed.sort((a, b) => {
    if (a.exact !== b.exact) return a.exact < b.exact ? -1 : 1;
    return a.floats.map((value, i) => value - (b.floats[i] ?? 0)).find(Boolean) ?? 0;
  });
  return keyed.map(({ row }) => row);
}

export async function readAnswer(client: pg.Client, sql: string, maxRows = 100_000): Promise<Answer> {
  const ordered = isOrdered(sql);
  const kept: Row[] = [];
  let isFloat: boolean[] = [];
  let position = 0;
  let digest = 0n;
  const count = await streamRows(client, sql, (row, fields) => {
    if (position === 0) isFloat = fields.map(({ dataTypeID }) => floatTypes.has(dataTypeID));
    if (position < maxRows) kept.push(row);
    digest += BigInt(`0x${hash('sha1', JSON.stringify([ordered ? position : 0, row]))}`);
    position++;
  });
  if (count > maxRows) return { count, isFloat, digest };
  return { count, isFloat, digest, rows: ordered ? kept : sorted(kept, isFloat) };
}

function isSameRow(actual: Row, expected: Row, isFloat: readonly boolean[]): boolean {
  return (
    actual.length === expected.length &&
    expected.every((value, i) => {
      if (value === actual[i]) return true;
      if (!isFloat[i] || value === null || actual[i] === null) return false;
      return Math.abs(Number(actual[i]) / Number(value) - 1) <= tolerance;
    })
  );
}

/** Says how an answer differs from the right one. Results too large to keep must agree in every digit. */
export function difference(actual: Answer, expected: Answer): string | undefined {
  if (actual.count !== expected.count) return `${actual.count} rows, but PostgreSQL has ${expected.count}`;
  if (!actual.rows || !expected.rows)
    return actual.digest === expected.digest ? undefined : "the rows differ from PostgreSQL's";
  for (const [i, row] of expected.rows.entries()) {
    const found = actual.rows[i] ?? [];
    if (!isSameRow(found, row, expected.isFloat))
      return `row ${i + 1} is ${JSON.stringify(found)}, but PostgreSQL has ${JSON.stringify(row)}`;
  }
  return undefined;
}
