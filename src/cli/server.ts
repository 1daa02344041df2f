import { tlsPolicy } from '../auth/tls-policy.js';
import type { TlsSettings } from '../config/security.js';
import { startEngines } from '../engine/pool.js';
import { listen, type Listener } from '../session/listener.js';
import { startAccess, type AccessOptions, type ClosableAccess } from './access.js';

export interface ServerOptions extends AccessOptions {
  readonly host: string;
  readonly port: number;
  readonly approximate?: boolean;
  /** By default it is offered, with a self-signed certificate. */
  readonly tls?: TlsSettings;
}

/** Wires the layers together. */
export async function startServer(options: ServerOptions): Promise<Listener> {
  const { host, port, approximate, log } = options;
  const tls = await tlsPolicy(options.tls ?? { mode: 'on' }, log);
  const engines = await startEngines();
  let access: ClosableAccess | undefined;
  const release = async (): Promise<void> => {
    await Promise.all([engines.close(), access?.close()]);
  };
  try {
    access = await startAccess(options, engines);
    const settings = new Map(approximate ? [['elastigres.approximate', 'on']] : []);
    const listener = await listen({ host, port, access, tls, engines, settings, log });
    return { port: listener.port, close: () => listener.close().then(release) };
  } catch (error) {
    await release();
    throw error;
  }
}
