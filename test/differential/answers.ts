import pg from 'pg';
import type { Query } from './queries.js';

type Row = (string | null)[];
type Rows = { columns: { name: string; type: number }[]; rows: Row[] };
export type Answer = Rows | { code: string; message: string };

export interface Difference {
  kind: 'error' | 'no error' | 'columns' | 'rows';
  detail: string;
}

const { FLOAT4, FLOAT8 } = pg.types.builtins;
const FLOAT_TYPES = [FLOAT4, FLOAT8, 1022];
const RELATIVE_TOLERANCE = 1e-9;
/** Terms may cancel, which leaves the rounding of the largest. */
const TOLERANCE_OF_TERMS = 1e-10;
const asText = { getTypeParser: () => (text: string) => text } as pg.CustomTypesConfig;

export async function ask(client: pg.Client, { text, values }: { text: string; values: Row }): Promise<Answer> {
  try {
    const { fields, rows } = await client.query({ text, values, rowMode: 'array', types: asText });
    return { columns: fields.map(({ name, dataTypeID }) => ({ name, type: dataTypeID })), rows };
  } catch (error) {
    if (!(error instanceof pg.DatabaseError)) throw new Error(`No answer to ${text}`, { cause: error });
    return { code: error.code!, message: error.message };
  }
}

function rowDifference(expected: Rows, actual: Rows, { isOrdered, magnitudes = {} }: Query) {
  const { columns } = expected;
  const sums = columns.flatMap(({ name, type }, i) => (type === FLOAT8 && magnitudes[name] ? [i] : []));
  const prepare = ({ rows }: Rows) => {
    const prepared = rows.map((row) => {
      const exact = row.map((text, i) => {
        if (text === null || !FLOAT_TYPES.includes(columns[i]!.type)) return text;
        return sums.includes(i) ? '' : text.replace(/(?<=^|[{,])-0(?=$|[,}])/g, '0');
      });
      return { row, key: JSON.stringify(exact), sums: sums.map((i) => Number(row[i])) };
    });
    return isOrdered ? prepared : prepared.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  };
  const [wanted, found] = [prepare(expected), prepare(actual)];
  const isClose = (a: number, b: number, i: number) =>
    Math.abs(a - b) <= RELATIVE_TOLERANCE * Math.abs(a) + TOLERANCE_OF_TERMS * magnitudes[columns[sums[i]!]!.name]!;
  for (let at = 0; at < Math.max(wanted.length, found.length); at++) {
    const [a, b] = [wanted[at], found[at]];
    if (a && a.key === b?.key && a.sums.every((sum, i) => isClose(sum, b.sums[i]!, i))) continue;
    const show = (row?: Row) => (row ? JSON.stringify(row).slice(0, 300) : 'none');
    return `row ${at + 1} should be ${show(a?.row)} (of ${wanted.length}) but is ${show(b?.row)} (of ${found.length})`;
  }
  return undefined;
}

export function differenceBetween(expected: Answer, actual: Answer, query: Query): Difference | undefined {
  if ('code' in expected) {
    if ('code' in actual && actual.code === expected.code) return undefined;
    const found = 'code' in actual ? `${actual.code} ${actual.message}` : 'rows';
    return { kind: 'no error', detail: `should fail with ${expected.code} ${expected.message}, but gives ${found}` };
  }
  if ('code' in actual) return { kind: 'error', detail: `fails with ${actual.code} ${actual.message}` };
  const [wanted, found] = [expected, actual].map(({ columns }) =>
    columns.map(({ name, type }) => `${name}:${type}`).join(),
  );
  if (wanted !== found) return { kind: 'columns', detail: `columns should be ${wanted} but are ${found}` };
  const detail = rowDifference(expected, actual, query);
  return detail === undefined ? undefined : { kind: 'rows', detail };
}
