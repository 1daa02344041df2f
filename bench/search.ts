import type pg from 'pg';
import type { Cluster } from '#src/elastic/cluster.js';
import { tablePrinter } from './report.js';
import { searchPairs, type Reply } from './search-requests.js';
import { medianTime, type Schedule } from './timing.js';

/** A search through SQL should take at most this multiple of the cluster's own time, plus these milliseconds. */
const TARGET = { factor: 1.5, extraMs: 3 };

/** Times searches of `weblogs` beside the same requests sent straight to the cluster. Returns the wrong answers. */
export async function measureSearch(client: pg.Client, cluster: Cluster, schedule: Schedule): Promise<string[]> {
  const failures: string[] = [];
  const print = tablePrinter('search (median ms)', ['rows', 'cluster', 'elastigres', 'target', 'met']);
  for (const { name, sql, values = [], request, rowsOf } of searchPairs) {
    const straight = () => cluster.json<Reply>({ method: 'POST', path: 'weblogs/_search', body: request });
    const through = () => client.query({ text: sql, values: [...values], rowMode: 'array' });
    const expected = rowsOf(await straight());
    if ((await through()).rows.join('\n') !== expected.join('\n')) {
      failures.push(`${name}: the rows differ from the cluster's`);
      print(name, [String(expected.length), '', 'FAILED']);
      continue;
    }
    const floor = await medianTime(straight, schedule);
    const ours = await medianTime(through, schedule);
    const target = floor * TARGET.factor + TARGET.extraMs;
    const times = [floor, ours, target].map((time) => time.toFixed(1));
    print(name, [String(expected.length), ...times, ours <= target ? 'yes' : 'NO']);
  }
  return failures;
}
