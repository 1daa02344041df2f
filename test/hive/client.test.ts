// What real metastores cannot be made to do: be older than Hive 2.3, hang, or speak nonsense.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { after, mock, test } from 'node:test';
import { Metastore } from '#src/hive/metastore.js';
import { openHiveTables } from '#src/hive/tables.js';
import {
  dictionary,
  encodeCall,
  int16,
  int32,
  replyReader,
  strings,
  Struct,
  structs,
  type Fields,
  type Value,
} from '#src/hive/thrift.js';
import { avroTable, record } from './support.js';

function reply(method: string, fields: Fields, kind: 'result' | 'exception' = 'result') {
  const message = encodeCall(method, fields, false);
  message[3] = kind === 'result' ? 2 : 3;
  return message;
}

/** `answer` gets each call after the greeting. */
async function fake(answer: (method: string, socket: Socket) => void) {
  const server = createServer((socket) => {
    let read = replyReader(false);
    socket.on('error', () => {});
    socket.on('data', (chunk) => {
      const method = read(chunk)?.method;
      if (!method) return;
      read = replyReader(false);
      if (method === 'set_ugi') socket.write(reply(method, { 0: strings([]) }));
      else answer(method, socket);
    });
    socket.unref();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { host: '127.0.0.1', port: (server.address() as AddressInfo).port };
}

type Address = Awaited<ReturnType<typeof fake>>;
const timeoutMs = 600_000;
const settingsOf = (addresses: Address[]) => ({ addresses, timeoutMs, framed: false, user: 'me' });

function client(addresses: Address[]) {
  const metastore = new Metastore(settingsOf(addresses));
  after(() => metastore.close());
  return metastore;
}

const healthy = await fake((method, socket) => socket.write(reply(method, { 0: strings(['db']) })));

for (const framed of [false, true]) {
  test(`a ${framed ? 'framed' : 'buffered'} message is read however it is split, and can be sent again`, () => {
    const fields = {
      1: 'é😀',
      2: true,
      3: int16(-1),
      9: structs([new Struct({ 1: dictionary({ a: '' }) })]),
      300: strings([]),
    };
    const message = encodeCall('call', fields, framed);
    for (let size = 1; size <= message.length; size++) {
      const read = replyReader(framed);
      let at = 0;
      for (; at + size < message.length; at += size) assert.equal(read(message.subarray(at, at + size)), undefined);
      assert.deepEqual(encodeCall('call', read(message.subarray(at))!.body.fields, framed), message);
    }
  });
}

test('a metastore older than Hive 2.3 is asked in the older way', async () => {
  const table = new Struct({ 1: 'things', 2: 'db' });
  const results: Record<string, Value> = {
    get_table: table,
    get_all_tables: strings(['things']),
    get_table_objects_by_name: structs([table]),
  };
  const old = await fake((method, socket) => {
    const result = results[method];
    socket.write(
      result ? reply(method, { 0: result }) : reply(method, { 1: 'Invalid method name', 2: int32(1) }, 'exception'),
    );
  });
  assert.equal((await client([old]).table('db', 'things'))?.name, 'things');
  assert.deepEqual(
    (await client([old]).tables('db')).map(({ name }) => name),
    ['things'],
  );
});

const start = (method: string) => reply(method, {}).subarray(0, -1);
const faults: [string, RegExp, (method: string, socket: Socket) => void][] = [
  ['hangs', /no answer in 600 s/, () => mock.timers.tick(timeoutMs)],
  ['hangs up in a reply', /closed the connection/, (method, socket) => socket.end(start(method))],
  ['is a web server', /binary protocol/, (_, socket) => socket.write('HTTP/1.1 400 Bad Request\r\n\r\n')],
  ['answers another call', /another call/, (_, socket) => socket.write(reply('other', {}))],
  [
    'claims a huge string',
    /impossible size/,
    (method, socket) => socket.write(Buffer.concat([start(method), Buffer.of(11, 0, 0, 127, 0, 0, 0)])),
  ],
  [
    'nests without end',
    /too deeply/,
    (method, socket) => socket.write(Buffer.concat([start(method), Buffer.alloc(3000, Buffer.of(12, 0, 1))])),
  ],
];

for (const [fault, message, answer] of faults) {
  test(`a metastore that ${fault} is an outage, unless another answers`, async (t) => {
    mock.timers.enable({ apis: ['setTimeout'] });
    t.after(() => mock.timers.reset());
    const faulty = await fake(answer);
    await assert.rejects(client([faulty]).databaseNames(), { kind: 'outage', message });
    assert.deepEqual(await client([faulty, healthy]).databaseNames(), ['db']);
  });
}

test('a kept connection that the server dropped is replaced', async () => {
  const used = new Set<Socket>();
  const address = await fake((method, socket) => {
    if (used.has(socket)) socket.destroy();
    else socket.write(reply(method, { 0: strings(['db']) }));
    used.add(socket);
  });
  const metastore = client([address]);
  for (let call = 0; call < 3; call++) assert.deepEqual(await metastore.databaseNames(), ['db']);
  assert.equal(used.size, 3);
});

test('a MetaException is an outage unless it tells of something lasting', async () => {
  const reasons = {
    outage: 'JDODataStoreException: Communications link failure',
    refusal: 'AccessControlException: Permission denied',
  };
  for (const [kind, reason] of Object.entries(reasons)) {
    const address = await fake((method, socket) =>
      socket.write(reply(method, { 1: new Struct({ 1: `${reason}\n\tat Stack` }) })),
    );
    const message = `the Hive metastore failed get_all_databases: ${reason}.`;
    await assert.rejects(client([address]).databaseNames(), { kind, message });
  }
});

test('calls that wait for one table share an outage', async () => {
  let calls = 0;
  const tables = openHiveTables(settingsOf([await fake((_, socket) => (calls++, socket.destroy()))]));
  const ensure = () => assert.rejects(tables.ensureTable(avroTable(record({ id: 'int' }))), { kind: 'outage' });
  await Promise.all([ensure(), ensure(), ensure()]);
  assert.equal(calls, 1);
  await ensure();
  assert.equal(calls, 2);
});

test('closing ends a call under way', async () => {
  const metastore: Metastore = client([await fake(() => metastore.close())]);
  await assert.rejects(metastore.databaseNames(), { kind: 'outage', message: /was closed/ });
});
