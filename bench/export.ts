import { streamRows } from './client.js';
import { withElastigres } from './elastigres.js';

const stallMs = 60_000;

/** Exports every row from a new server, at full speed and then with a stall midway. Returns what went wrong. */
export async function measureExport(clusterUrl: string, rows: number): Promise<string[]> {
  const failures: string[] = [];
  console.log(`\nexport of ${rows.toLocaleString('en')} rows`);
  for (const stalls of [false, true]) {
    const label = stalls ? `client stops for ${stallMs / 1000} s` : 'client keeps reading';
    await withElastigres(clusterUrl, async ({ client, peakMemory }) => {
      const socket = client.connection.stream;
      const start = performance.now();
      let received = 0;
      await streamRows(client, 'SELECT * FROM weblogs', () => {
        if (++received !== Math.ceil(rows / 2) || !stalls) return;
        socket.pause();
        setTimeout(() => socket.resume(), stallMs);
      });
      if (received !== rows) throw new Error(`${received} rows arrived, not ${rows}`);
      const seconds = ((performance.now() - start) / 1000).toFixed(1);
      console.log(`${label.padEnd(24)}${seconds.padStart(8)} s    peak memory ${peakMemory()}`);
    }).catch((error: Error) => failures.push(`export (${label}): ${error.message}`));
  }
  return failures;
}
