import { writeFileSync } from 'node:fs';
import type pg from 'pg';
import { difference, readAnswer, type Answer } from './answer.js';
import { drawSpeedUps } from './chart.js';
import { streamRows } from './client.js';
import type { Query } from './queries.js';
import { formatRatio, formatTime, tablePrinter } from './report.js';
import { geometricMean, medianTime, type Schedule } from './timing.js';

/** One column of times. */
export interface Contender {
  readonly title: string;
  /** Gives the work to time, if any, and throws if its answer is wrong. */
  prepare(query: Query, expected: Answer): Promise<(() => Promise<unknown>) | undefined>;
}

export interface Comparison {
  readonly title: string;
  readonly queries: readonly Query[];
  /** Each is followed by how many times as fast as the rival it is. */
  readonly ours: readonly Contender[];
  readonly rival?: Contender;
  readonly floor?: Contender;
  /** Where to draw the first of ours against the rival, and what to say of the data there. */
  readonly chart?: { readonly path: string; readonly setting: string };
}

/** Counts the rows of every run, so that none is quick for having been cut short. */
export function counted(run: () => Promise<number>, expected: Answer): () => Promise<void> {
  return async () => {
    const count = await run();
    if (count !== expected.count) throw new Error(`${count} rows, but PostgreSQL has ${expected.count}`);
  };
}

export function postgresContender(postgres: pg.Client): Contender {
  return { title: 'PostgreSQL', prepare: async (query) => () => streamRows(postgres, query.sql) };
}

export function checkedContender(title: string, client: pg.Client, rewrite = (sql: string) => sql): Contender {
  return {
    title,
    prepare: async (query, expected) => {
      const sql = rewrite(query.sql);
      const wrong = difference(await readAnswer(client, sql), expected);
      if (wrong) throw new Error(wrong);
      return counted(() => streamRows(client, sql), expected);
    },
  };
}

/** Milliseconds; NaN for a failure; undefined where there is nothing to time. */
type Time = number | undefined;

function cells({ ours, rival, floor }: Comparison, timeOf: (contender: Contender) => Time): string[] {
  const ratio = (contender: Contender) => {
    const rivalTime = (rival && timeOf(rival)) ?? NaN;
    return formatRatio(rivalTime / (timeOf(contender) ?? NaN));
  };
  return [
    ...(rival ? [formatTime(timeOf(rival))] : []),
    ...ours.flatMap((contender) => [formatTime(timeOf(contender)), ...(rival ? [ratio(contender)] : [])]),
    ...(floor ? [formatTime(timeOf(floor))] : []),
  ];
}

function writeChart({ queries, ours, rival, chart }: Comparison, times: ReadonlyMap<Contender, number[]>): void {
  if (!chart || !rival) return;
  const [own, theirs] = [times.get(ours[0]!)!, times.get(rival)!];
  const bars = queries.map(({ name }, i) => ({
    label: name,
    speedUp: theirs[i]! / own[i]!,
    note: `${formatTime(own[i])} ms against ${formatTime(theirs[i])}`,
  }));
  const mean = formatRatio(geometricMean(theirs) / geometricMean(own));
  const title = `${ours[0]!.title} against ${rival.title}, ${chart.setting}: ${mean} by the geometric mean`;
  writeFileSync(
    chart.path,
    drawSpeedUps(
      title,
      bars.toSorted((a, b) => b.speedUp - a.speedUp),
    ),
  );
}

/** Prints a table, a line at a time, and returns what went wrong. */
export async function compare(comparison: Comparison, oracle: pg.Client, schedule: Schedule): Promise<string[]> {
  const { title, queries, ours, rival, floor } = comparison;
  const contenders = [rival, ...ours, floor].filter((contender) => contender !== undefined);
  const times = new Map<Contender, Time[]>(contenders.map((contender) => [contender, []]));
  const failures: string[] = [];
  const width = Math.max(24, ...queries.map(({ name }) => name.length));
  const headings = contenders.flatMap((contender) => [
    contender.title,
    ...(rival && ours.includes(contender) ? ['speed-up'] : []),
  ]);
  const print = tablePrinter(`${title} (median ms)`, ['rows', ...headings], width);
  for (const query of queries) {
    const expected = await readAnswer(oracle, query.sql);
    for (const [contender, column] of times) {
      try {
        const work = await contender.prepare(query, expected);
        column.push(work && (await medianTime(work, schedule)));
      } catch (error) {
        column.push(NaN);
        failures.push(`${query.name} on ${contender.title}: ${(error as Error).message}`);
      }
    }
    print(query.name, [String(expected.count), ...cells(comparison, (contender) => times.get(contender)?.at(-1))]);
  }
  // Only some queries have a floor, so a mean of the floors would mislead.
  const mean = (contender: Contender) =>
    contender === floor ? undefined : geometricMean(times.get(contender) as number[]);
  print('geometric mean', ['', ...cells(comparison, mean)]);
  if (failures.length === 0) writeChart(comparison, times as Map<Contender, number[]>);
  return failures;
}
