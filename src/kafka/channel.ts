import { isIP } from 'node:net';
import { Connection, ResponseError, type API } from '@platformatic/kafka';
import type { Address, KafkaSettings } from './settings.js';

const CONNECT_TIMEOUT_MS = 15_000;
export const REQUEST_TIMEOUT_MS = 30_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

interface Link {
  readonly connection: Connection;
  readonly opened: Promise<void>;
}

/**
 * One connection to each broker that it is asked about. A broker answers a connection's requests in turn, so whoever
 * makes requests that wait, such as a fetch or a join, has a channel of their own.
 */
export class Channel {
  readonly #links = new Map<string, Link>();
  #closed = false;

  constructor(private readonly settings: KafkaSettings) {}

  async call<Request extends unknown[], Response>(
    broker: Address,
    api: API<Request, Response>,
    request: NoInfer<Request>,
    timeoutMs = REQUEST_TIMEOUT_MS,
  ): Promise<Response> {
    if (this.#closed) throw new Error('The connection to Kafka has been closed.');
    const key = `${broker.host}:${broker.port}`;
    const link = this.#links.get(key) ?? this.#open(key, broker);
    const { connection } = link;
    const timer = setTimeout(
      () => connection.socket.destroy(new Error(`${key} did not answer in ${timeoutMs / 1000} s`)),
      timeoutMs,
    );
    try {
      await link.opened;
      if (connection.status === 'reauthenticating') await connection.ready();
      return await api.async(connection, ...request);
    } catch (error) {
      if (!(error instanceof ResponseError)) this.#drop(key, link);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Fails the calls under way. Later ones connect again. */
  interrupt(): void {
    for (const [key, link] of this.#links) this.#drop(key, link);
  }

  close(): void {
    this.#closed = true;
    this.interrupt();
  }

  #open(key: string, { host, port }: Address): Link {
    const connection = new Connection('elastigres', {
      tls: this.settings.tls,
      tlsServerName: isIP(host) === 0,
      sasl: this.settings.sasl,
      connectTimeout: CONNECT_TIMEOUT_MS,
      // After a time-out of its own, the library misreads the connection's later answers.
      requestTimeout: LONGEST_TIMER_MS,
    });
    // Requests under way fail too, and their callers report it.
    connection.on('error', () => {});
    const link = { connection, opened: connection.connect(host, port) as Promise<void> };
    connection.once('close', () => this.#drop(key, link));
    this.#links.set(key, link);
    return link;
  }

  #drop(key: string, link: Link): void {
    if (this.#links.get(key) !== link) return;
    this.#links.delete(key);
    link.connection.close(() => {});
    link.connection.socket.destroy();
  }
}
