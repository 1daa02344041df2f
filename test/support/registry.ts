// A small stand-in for Confluent's schema registry, which cannot be installed from a package registry.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import avsc from 'avsc';

/** avsc reads and writes longs as bigints with this in its `registry` option. */
const exactLong = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => {
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64LE(value);
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (a: bigint, b: bigint) => Number(a > b) - Number(a < b),
});

/** An avsc type whose longs are bigints. */
export function exactType(schema: unknown): avsc.Type {
  const typeHook = (json: unknown) =>
    json === 'long' || (json as { type?: unknown }).type === 'long' ? exactLong : undefined;
  return avsc.Type.forSchema(schema as avsc.Schema, { typeHook });
}

/** The registry's wire format: a zero, the schema's id, and the Avro bytes. */
export function framed(id: number, bytes: Buffer): Buffer {
  const head = Buffer.alloc(5);
  head.writeInt32BE(id, 1);
  return Buffer.concat([head, bytes]);
}

export interface Reference {
  name: string;
  subject: string;
  version: number;
}

export type FakeRegistry = Awaited<ReturnType<typeof startRegistry>>;

export async function startRegistry() {
  const entries: { id: number; subject: string; version: number; schema: string; references: Reference[] }[] = [];
  const state = {
    /** While set, every request gets this status. */
    failWith: undefined as number | undefined,
    /** While set, requests need this USER:PASSWORD. */
    login: undefined as string | undefined,
    requests: 0,
  };

  function answer(path: string): unknown {
    const [, id, versions] = /^\/schemas\/ids\/(\d+)(\/versions)?$/.exec(path) ?? [];
    const [, guid] = /^\/schemas\/guids\/0{8}-0000-0000-0000-([\da-f]{12})$/.exec(path) ?? [];
    const [, subject = '', version] = /^\/subjects\/([^/]+)\/versions\/(\d+)$/.exec(path) ?? [];
    const entry =
      entries[(guid ? parseInt(guid, 16) : Number(id)) - 1] ??
      entries.find((entry) => entry.subject === decodeURIComponent(subject) && entry.version === Number(version));
    return entry && versions ? [{ subject: entry.subject, version: entry.version }] : entry;
  }

  const server = createServer((request, response) => {
    state.requests++;
    const isAllowed = !state.login || request.headers.authorization === `Basic ${btoa(state.login)}`;
    const found = answer(request.url!.split('?')[0]!);
    const status = state.failWith ?? (isAllowed ? (found ? 200 : 404) : 401);
    const error = { error_code: status === 404 && !state.failWith ? 40403 : status, message: 'No schema' };
    response.writeHead(status, { 'content-type': 'application/vnd.schemaregistry.v1+json' });
    response.end(JSON.stringify(status === 200 ? found : error));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  /** Adds the subject's next version, and gives its id. As a GUID, the id fills the last bytes. */
  function register(subject: string, schema: unknown, references: Reference[] = []): number {
    const version = entries.filter((entry) => entry.subject === subject).length + 1;
    return entries.push({ id: entries.length + 1, subject, version, schema: JSON.stringify(schema), references });
  }

  return Object.assign(state, {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    register,
    /** Registers the schema of a Kafka topic's values, and gives their serializer. Longs are bigints. */
    serializer(topic: string, schema: unknown): (value: unknown) => Buffer {
      const id = register(`${topic}-value`, schema);
      const type = exactType(schema);
      return (value) => framed(id, type.toBuffer(value));
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  });
}
