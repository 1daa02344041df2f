import which from 'which';
import { operationSettings } from '../config/operation.js';
import { readFlag, readListeningPort } from '../config/values.js';
import { demoGreeting } from '../demo/greeting.js';
import { loadSample } from '../demo/sample.js';
import { startOpenSearch } from '../local/opensearch.js';
import { loopback, nextFreePort, probePort } from '../local/port.js';
import { explainListening } from './listening.js';
import { log } from './output.js';
import { serve } from './serve.js';

export async function demo(flags: { readonly port?: string }): Promise<void> {
  const chosen = readFlag('--port', flags.port, readListeningPort);
  if (chosen !== undefined) {
    // Say so now, and not after the set-up.
    await probePort(chosen).catch((error: unknown) => {
      throw explainListening(error, loopback, chosen);
    });
  }
  const cluster = await startOpenSearch({ keepDataAs: 'demo', log });
  try {
    await loadSample(cluster.url, log);
    const port = chosen ?? (await nextFreePort(5432));
    const hasPsql = which.sync('psql', { nothrow: true }) !== null;
    const operation = operationSettings({ logFormat: 'text' });
    await serve({ cluster: { nodes: [cluster.url] }, host: loopback, port, approximate: false, operation }, (psql) =>
      demoGreeting({ clusterUrl: cluster.url, psql, hasPsql }),
    );
  } finally {
    await cluster.stop();
  }
}
