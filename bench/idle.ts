import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { withElastigres } from './elastigres.js';
import { tablePrinter } from './report.js';

const connections = 1000;
/** The spare engine starts, and its code is compiled, in the first seconds. */
const settlingMs = 4000;

/** How much a new server grows for each connection that does nothing. */
export async function measureIdle(clusterUrl: string): Promise<void> {
  const print = tablePrinter(`${connections.toLocaleString('en')} idle connections`, ['kB each']);
  for (const [label, ssl] of [
    ['plain', false],
    ['over TLS', { rejectUnauthorized: false }],
  ] as const) {
    await withElastigres(clusterUrl, async ({ client: { host, port, user }, kilobytes }) => {
      const clients = Array.from({ length: connections + 1 }, () => new pg.Client({ host, port, user, ssl }));
      await clients[0]!.connect();
      await sleep(settlingMs);
      const before = kilobytes('VmRSS');
      for (const client of clients.slice(1)) await client.connect();
      const growth = (kilobytes('VmRSS') - before) / connections;
      print(label, [growth.toFixed(0)]);
      await Promise.all(clients.map((client) => client.end()));
    });
  }
}
