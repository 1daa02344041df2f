import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

export const loopback = '127.0.0.1';

/** Listens on a loopback port and lets it go again, so it fails as a server would. Port 0 finds a free one. */
export async function probePort(port = 0): Promise<number> {
  const server = createServer().listen(port, loopback);
  await once(server, 'listening');
  const bound = (server.address() as AddressInfo).port;
  await once(server.close(), 'close');
  return bound;
}

/** The first free loopback port among the hundred from `first` on, or else any. */
export async function nextFreePort(first: number): Promise<number> {
  for (let port = first; port < first + 100; port++) {
    const free = await probePort(port).catch(() => undefined);
    if (free !== undefined) return free;
  }
  return probePort();
}
