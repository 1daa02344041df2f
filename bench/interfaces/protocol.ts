// Clients that only count messages, so that the time is the server's.
import pg from 'pg';
import { serialize } from 'pg-protocol';
import type { Opener } from './reader.js';

const HEADER_BYTES = 5;
const [DATA_ROW, COPY_DATA, ERROR, READY] = Buffer.from('DdEZ');

/** Sends messages, and counts the DataRow and CopyData messages that come before ReadyForQuery. */
type Exchange = (...messages: Buffer[]) => Promise<number>;
type Way = (exchange: Exchange, sql: string) => Promise<number>;

/** node-postgres logs in, and then gives up its socket. */
function takeOver({ connection: { stream } }: pg.Client): Exchange {
  let rest: Buffer = Buffer.alloc(0);
  let count = 0;
  let waiting: { resolve: (count: number) => void; reject: (error: Error) => void } | undefined;
  stream.removeAllListeners('data').on('close', () => waiting?.reject(new Error('the connection was lost')));
  stream.on('data', (chunk: Buffer) => {
    const bytes = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    let at = 0;
    while (at + HEADER_BYTES <= bytes.length) {
      const end = at + 1 + bytes.readInt32BE(at + 1);
      if (end > bytes.length) break;
      const type = bytes[at];
      if (type === DATA_ROW || type === COPY_DATA) count++;
      else if (type === READY) waiting?.resolve(count);
      else if (type === ERROR) waiting?.reject(new Error(/\0M([^\0]*)/.exec(bytes.toString('utf8', at, end))?.[1]));
      at = end;
    }
    rest = bytes.subarray(at);
  });
  return (...messages) =>
    new Promise((resolve, reject) => {
      [count, waiting] = [0, { resolve, reject }];
      stream.write(Buffer.concat(messages));
    });
}

export async function logIn(url: string): Promise<pg.Client> {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return client;
}

export function byProtocol(way: Way, settings = ''): Opener {
  return async (url) => {
    const client = await logIn(url);
    await client.query(settings);
    const exchange = takeOver(client);
    return { read: (sql) => way(exchange, sql), close: () => client.end() };
  };
}

/** Repeats a fetch until it comes up short. */
async function inSteps(size: number, fetch: () => Promise<number>): Promise<number> {
  for (let total = 0; ;) {
    const count = await fetch();
    total += count;
    if (count < size) return total;
  }
}

const statement = (text: string, binary = false) => [
  serialize.parse({ text }),
  serialize.bind({ binary }),
  serialize.describe({ type: 'P' }),
];

export const simple: Way = (exchange, sql) => exchange(serialize.query(sql));

export function extended(format: 'text' | 'binary'): Way {
  return (exchange, sql) => exchange(...statement(sql, format === 'binary'), serialize.execute(), serialize.sync());
}

export function portal(rows: number): Way {
  return async (exchange, sql) => {
    await exchange(serialize.query('BEGIN'));
    const pending = statement(sql);
    const count = await inSteps(rows, () =>
      exchange(...pending.splice(0), serialize.execute({ rows }), serialize.sync()),
    );
    await exchange(serialize.query('COMMIT'));
    return count;
  };
}

/** `turnsBinary` is what pgjdbc does to a FETCH that it has run five times. */
export function cursor(rows: number, { kind = 'CURSOR', turnsBinary = false } = {}): Way {
  return async (exchange, sql) => {
    const isHeld = kind.endsWith('HOLD');
    await simple(exchange, `${isHeld ? '' : 'BEGIN; '}DECLARE c ${kind} FOR ${sql}`);
    let fetches = 0;
    const count = await inSteps(rows, () =>
      (turnsBinary && ++fetches > 5 ? extended('binary') : simple)(exchange, `FETCH ${rows} FROM c`),
    );
    await simple(exchange, isHeld ? 'CLOSE c' : 'COMMIT');
    return count;
  };
}

export function copy(format: 'text' | 'csv' | 'binary'): Way {
  const trailers = format === 'binary' ? 1 : 0;
  return async (exchange, sql) => (await simple(exchange, `COPY (${sql}) TO STDOUT (FORMAT ${format})`)) - trailers;
}

/** Sends the statement many times before one Sync. */
export function pipelined(times: number): Way {
  return async (exchange, text) => {
    const runs = Array.from({ length: times }, () => [serialize.bind(), serialize.execute()]).flat();
    return (await exchange(serialize.parse({ text }), ...runs, serialize.sync())) / times;
  };
}
