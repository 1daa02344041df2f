import { SqlError, SqlState } from '../sql/error.js';
import type { Connection } from './connection.js';
import type { CancelKey } from './frontend.js';
import { ALPN_PROTOCOL, type TlsPolicy } from './tls.js';

export interface Login {
  readonly kind: 'login';
  readonly user: string;
  readonly database: string;
  /** In the order in which they apply: those of `options` first. */
  readonly settings: readonly (readonly [name: string, value: string])[];
}

export type Greeting = Login | ({ readonly kind: 'cancel' } & CancelKey);

const PROTOCOL_OPTION_PREFIX = '_pq_.';
const NOT_SETTINGS = new Set(['user', 'database', 'options', 'replication']);

/** Reads `-c name=value` and `--name=value` from words that are split at spaces, unless a backslash comes first. */
function parseOptions(options: string): [string, string][] {
  const words = (options.match(/(?:\\.|[^\s\\])+/gs) ?? []).map((word) => word.replaceAll(/\\(.)/gs, '$1'));
  const settings: [string, string][] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const option = word === '-c' ? `${word}${words.shift() ?? ''}` : word;
    const [, name, value] = /^-[-c]([^=]+)=(.*)$/s.exec(option) ?? [];
    if (name === undefined || value === undefined) {
      throw new SqlError(SqlState.syntaxError, `invalid command-line argument for server process: ${option}`, {
        hint: 'Write each option as "-c name=value" or "--name=value".',
      });
    }
    settings.push([name.replaceAll('-', '_'), value]);
  }
  return settings;
}

function readLogin(parameters: ReadonlyMap<string, string>): Login {
  const user = parameters.get('user');
  if (!user) throw new SqlError(SqlState.invalidAuthorization, 'no PostgreSQL user name specified in startup packet');
  if (!/^(false|off|no|0)$/i.test(parameters.get('replication') ?? 'off')) {
    throw new SqlError(SqlState.featureNotSupported, 'replication connections are not supported');
  }
  const settings = [...parameters].filter(
    ([name]) => !NOT_SETTINGS.has(name) && !name.startsWith(PROTOCOL_OPTION_PREFIX),
  );
  return {
    kind: 'login',
    user,
    database: parameters.get('database') || user,
    settings: [...parseOptions(parameters.get('options') ?? ''), ...settings],
  };
}

async function startDirectTls(connection: Connection, tls: TlsPolicy): Promise<void> {
  await connection.startTls(await tls.acceptor());
  // Or another protocol's client could be led to talk to us.
  if (connection.tls && connection.tls.protocol !== ALPN_PROTOCOL) {
    throw new SqlError(SqlState.protocolViolation, `direct TLS needs the ALPN protocol "${ALPN_PROTOCOL}"`);
  }
}

/** Settles encryption and the protocol version, and returns what the client came for, or nothing if it left. */
export async function receiveGreeting(connection: Connection, tls?: TlsPolicy): Promise<Greeting | undefined> {
  if (tls && (await connection.opensWithTls())) await startDirectTls(connection, tls);
  const refused = new Set<string>();
  for (;;) {
    const packet = await connection.receiveStartup();
    if (!packet || packet.kind === 'cancel') return packet;
    if (packet.kind === 'startup') {
      if (tls?.isRequired && !connection.tls) {
        throw new SqlError(SqlState.invalidAuthorization, 'this server takes only connections that use TLS', {
          hint: 'Connect with sslmode=require or stricter.',
        });
      }
      const unknownOptions = [...packet.parameters.keys()].filter((name) => name.startsWith(PROTOCOL_OPTION_PREFIX));
      if (packet.minorVersion > 0 || unknownOptions.length > 0) {
        connection.send({ kind: 'negotiateVersion', unknownOptions });
      }
      return readLogin(packet.parameters);
    }
    if (connection.tls || refused.has(packet.kind)) {
      throw new SqlError(SqlState.protocolViolation, 'encryption was already settled');
    }
    if (tls && packet.kind === 'sslRequest') {
      await connection.acceptTlsRequest(await tls.acceptor());
      continue;
    }
    refused.add(packet.kind);
    connection.send({ kind: 'encryptionRefused' });
    connection.flush();
  }
}
