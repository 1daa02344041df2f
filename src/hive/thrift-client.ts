import { connect, isIPv6, type Socket } from 'node:net';
import type { MetastoreAddress, MetastoreSettings } from '../config/hive-settings.js';
import { MetastoreError } from './contract.js';
import { encodeCall, replyReader, strings, ThriftError, type Fields, type Reply } from './thrift.js';

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_IDLE = 4;

function describe({ host, port }: MetastoreAddress): string {
  return `thrift://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Calls a metastore at whichever of its addresses answers. A call may be sent twice, so each must be idempotent. */
export class ThriftClient {
  private readonly sockets = new Set<Socket>();
  private readonly idle: Socket[] = [];
  private preferred = 0;
  private closed = false;

  constructor(private readonly settings: MetastoreSettings) {}

  async call(method: string, parameters: Fields): Promise<Reply> {
    const kept = this.idle.pop();
    // The server may have dropped a kept connection, which says nothing of whether it is up.
    const reply = kept && (await this.use(kept, method, parameters).catch(() => undefined));
    if (reply) return reply;
    const { addresses, user } = this.settings;
    const failures: string[] = [];
    const first = this.preferred;
    for (let tried = 0; tried < addresses.length && !this.closed; tried++) {
      const index = (first + tried) % addresses.length;
      try {
        const socket = this.open(addresses[index]!);
        // The metastore creates directories as this user.
        await this.exchange(socket, 'set_ugi', { 1: user, 2: strings([]) });
        this.preferred = index;
        return await this.use(socket, method, parameters);
      } catch (error) {
        failures.push(`${describe(addresses[index]!)} (${(error as Error).message})`);
      }
    }
    const reason = this.closed ? 'was closed' : `cannot be reached at ${failures.join(' or ')}`;
    throw new MetastoreError('outage', `the Hive metastore ${reason}.`);
  }

  close(): void {
    this.closed = true;
    for (const socket of this.sockets) socket.destroy();
  }

  private open({ host, port }: MetastoreAddress): Socket {
    const socket = connect({ host, port, noDelay: true, keepAlive: true });
    this.sockets.add(socket);
    // The exchange under way, if any, finds the error when the socket closes.
    socket.on('error', () => {});
    socket.once('close', () => {
      this.sockets.delete(socket);
      if (this.idle.includes(socket)) this.idle.splice(this.idle.indexOf(socket), 1);
    });
    return socket;
  }

  private async use(socket: Socket, method: string, parameters: Fields): Promise<Reply> {
    const reply = await this.exchange(socket.ref(), method, parameters);
    if (this.idle.length < MAX_IDLE) this.idle.push(socket.unref());
    else socket.destroy();
    return reply;
  }

  private exchange(socket: Socket, method: string, parameters: Fields): Promise<Reply> {
    const { framed, timeoutMs } = this.settings;
    const patience = socket.connecting ? Math.min(timeoutMs, CONNECT_TIMEOUT_MS) : timeoutMs;
    const read = replyReader(framed);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => socket.destroy(new Error(`no answer in ${patience / 1000} s`)), patience);
      const onClose = (): void => {
        clearTimeout(timer);
        const advice = method === 'set_ugi' ? ', as it does if it wants other framing, TLS or Kerberos' : '';
        const error: NodeJS.ErrnoException | null = socket.errored;
        const wasClosed = !error || error.code === 'ECONNRESET';
        reject(new Error(wasClosed ? `it closed the connection${advice}` : (error.code ?? error.message)));
      };
      const onData = (chunk: Buffer): void => {
        try {
          const reply = read(chunk);
          if (!reply) return;
          if (reply.method !== method) throw new ThriftError(`it answered another call than ${method}`);
          clearTimeout(timer);
          socket.off('data', onData).off('close', onClose);
          resolve(reply);
        } catch (error) {
          socket.destroy(error as Error);
        }
      };
      socket.on('data', onData).once('close', onClose);
      socket.write(encodeCall(method, parameters, framed));
    });
  }
}
