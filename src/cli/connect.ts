import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientIdentity } from '../config/key-stores.js';
import { readLogFormat } from '../config/operation.js';
import { readFlag } from '../config/values.js';
import { RestServer } from '../connect/rest/server.js';
import { workerSettings, type RestSettings } from '../connect/worker-settings.js';
import { Worker, type Peer } from '../connect/worker.js';
import type { ConnectFlags } from './connect-command.js';
import { restLogin } from './connect-login.js';
import { interruption } from './interruption.js';
import { log, setLogFormat, warn } from './output.js';

async function identityOf({ tls }: RestSettings): Promise<ClientIdentity | undefined> {
  if (!tls || tls.identity) return tls?.identity;
  const { selfSignedIdentity } = await import('../auth/certificate.js');
  const { certificate, key } = await selfSignedIdentity(warn);
  return { cert: certificate, key };
}

/** Workers on different machines may all listen on 127.0.0.1, so the machine's name tells them apart. */
function peerOf({ host, advertisedHost }: RestSettings, port: number): Peer {
  const shown = advertisedHost ?? (['0.0.0.0', '::'].includes(host) ? hostname() : host);
  return {
    instance: `${advertisedHost ?? `${hostname()}-${host}`}-${port}`.replaceAll(/[^\w.-]/g, '_'),
    address: `${isIPv6(shown) ? `[${shown}]` : shown}:${port}`,
  };
}

/** Runs a worker until SIGINT or SIGTERM. */
export async function connect({ config, logFormat }: ConnectFlags): Promise<void> {
  const settings = workerSettings(config);
  const { rest } = settings;
  setLogFormat(readFlag('--log-format', logFormat, readLogFormat) ?? settings.logFormat);
  const authenticate = rest.usersFile === undefined ? undefined : restLogin(rest.usersFile);
  const server = new RestServer({ ...rest, identity: await identityOf(rest), authenticate });
  const port = await server.listen().catch((error: Error) => {
    throw new Error(`cannot listen on ${rest.host}:${rest.port} (${error.message}). Set listeners to another address.`);
  });
  const self = peerOf(rest, port);
  const worker = new Worker(settings, self, warn);
  const interrupted = interruption();
  const serve = async (): Promise<never> => {
    await worker.start();
    server.worker = worker;
    console.log(`The Connect REST API is at ${server.scheme}://${self.address}`);
    return worker.failure;
  };
  try {
    await Promise.race([serve(), interrupted]);
    log('Stopping.');
  } finally {
    server.close();
    // Stopping is only a courtesy to the other workers: nothing is lost without it.
    await Promise.race([worker.stop(), sleep(3 * settings.shutdownMs)]);
  }
}
