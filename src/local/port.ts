import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';

export const loopback = '127.0.0.1';

/** These, and as many after them, lie below the ports that Linux and macOS hand out unasked. */
const RESERVABLE = { first: 12_000, count: 10_000 };
const TRIES = 100;

async function listenOn(port: number): Promise<Server> {
  const server = createServer().listen(port, loopback);
  await once(server, 'listening');
  return server;
}

/** Listens on a loopback port and lets it go again, so it fails as a server would. */
export async function probePort(port: number): Promise<number> {
  await once((await listenOn(port)).close(), 'close');
  return port;
}

/** Takes the first port in a row that `take` does not fail on. */
async function firstPort(first: number, take: (port: number) => Promise<number>): Promise<number> {
  for (let port = first; ; port++) {
    try {
      return await take(port);
    } catch (error) {
      if (port === first + TRIES - 1) throw error;
    }
  }
}

/**
 * A loopback port that stays free until the caller uses it, for a program that cannot pick its own. This process holds
 * a twin of the port for as long as it lives, which keeps every other caller off it.
 */
export function reservePort(): Promise<number> {
  const { first, count } = RESERVABLE;
  // Starting anywhere avoids the ports of the last run, whose clients may still be calling.
  return firstPort(first + randomInt(count - TRIES), async (port) => {
    (await listenOn(port + count)).on('connection', (socket) => socket.destroy()).unref();
    return probePort(port);
  });
}

/** The first free loopback port among the hundred from `first` on, or else any. */
export function nextFreePort(first: number): Promise<number> {
  return firstPort(first, probePort).catch(reservePort);
}
