// A real HDFS behind a proxy that cuts connections.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request as send, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { after, test, type TestContext } from 'node:test';
import { readWhole } from '#src/hdfs/files.js';
import { openFileSystem } from '#src/hdfs/open.js';
import { reservePort } from '#src/local/port.js';
import { noise } from '../hdfs/file-system-contract.js';
import { sharedHadoop } from '../support/hadoop.js';

const hadoop = await sharedHadoop();
const { settings } = hadoop;
const direct = openFileSystem(`/faults-${randomUUID()}`, settings);
const home = direct.base;
after(async () => {
  await direct.delete(home, { recursive: true });
  await hadoop.stop();
});

interface Reply {
  status: number;
  body: Buffer | string;
  hangUpAfter?: number;
}
type Fault = (forward: (body?: Buffer) => Promise<Reply>, body: Buffer) => Promise<Reply>;

/** Spoils the first `times` requests whose address matches. Those for a DataNode start with its port. */
async function behindProxy(t: TestContext, pattern: RegExp, fault: Fault, times = 1) {
  let hits = 0;
  const proxy = createServer(async (request, response) => {
    const [, port, path] = /^(?:\/(\d+))?(.*)/.exec(request.url!)!;
    const origin = port ? `localhost:${port}` : settings.get('dfs.namenode.http-address');
    const received = await buffer(request);
    const forward = async (body = received) => {
      const sent = send(`http://${origin}`, { method: request.method, path }).end(body);
      const [answer] = (await once(sent, 'response')) as [IncomingMessage];
      const { location } = answer.headers;
      if (location) response.setHeader('location', location.replace('localhost:', `${address}/`));
      return { status: answer.statusCode!, body: await buffer(answer) };
    };
    const reply: Reply = await (pattern.test(request.url!) && hits++ < times ? fault(forward, received) : forward());
    if (reply.hangUpAfter === 0) return void response.destroy();
    response.writeHead(reply.status, { 'content-length': reply.body.length });
    if (reply.hangUpAfter === undefined) response.end(reply.body);
    else response.write(reply.body.slice(0, reply.hangUpAfter), () => response.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const files = openFileSystem(`webhdfs://${address}`, settings);
  t.after(async () => {
    await files.close();
    proxy.close();
    assert.ok(hits >= times, 'the fault was met');
  });
  return files;
}

const loseReply: Fault = async (forward) => ({ ...(await forward()), hangUpAfter: 0 });
const refuse = (status: number, exception: string, message: string): Fault => {
  return async () => ({ status, body: JSON.stringify({ RemoteException: { exception, message } }) });
};
const dataNodeRead = /^\/\d+.*op=OPEN/;

test('a read goes on from where it was cut', async (t) => {
  const bytes = noise(500_000);
  await direct.create(`${home}/cut`, bytes);
  const files = await behindProxy(
    t,
    dataNodeRead,
    async (forward) => ({ ...(await forward()), hangUpAfter: 99_999 }),
    4,
  );
  assert.ok((await buffer(files.read(`${home}/cut`, { offset: 7 }))).equals(bytes.subarray(7)));
});

test('a read does not go on in a file that has taken the place of its own', async (t) => {
  await direct.create(`${home}/replaced`, 'first version');
  const files = await behindProxy(t, dataNodeRead, async (forward) => {
    const reply = await forward();
    await direct.create(`${home}/replaced`, 'other version');
    return { ...reply, hangUpAfter: 5 };
  });
  await assert.rejects(readWhole(files, `${home}/replaced`), { kind: 'refused', message: /was replaced/ });
});

const uploadFaults: Record<string, Fault> = {
  'was cut but looks whole': (forward, body) => forward(body.subarray(0, 1000)),
  'lost its reply': loseReply,
  'met a standby at the second step': refuse(403, 'IOException', 'RemoteException(StandbyException): not supported'),
};
for (const [name, fault] of Object.entries(uploadFaults))
  test(`an upload that ${name} is sent again`, async (t) => {
    const files = await behindProxy(t, /^\/\d+.*op=CREATE/, fault);
    assert.equal(await files.create(`${home}/${name}`, () => [noise(5000), noise(5000)]), 10_000);
    assert.ok((await readWhole(direct, `${home}/${name}`)).equals(Buffer.concat([noise(5000), noise(5000)])));
  });

test('a rename that lost its reply has succeeded', async (t) => {
  const files = await behindProxy(t, /op=RENAME/, loseReply);
  await files.create(`${home}/lost/from`, 'ours');
  await files.rename(`${home}/lost/from`, `${home}/lost/to`);
  assert.equal((await readWhole(direct, `${home}/lost/to`)).toString(), 'ours');
});

test('a rename that lost its reply has failed, if a rival took the name and swept the source away', async (t) => {
  const files = await behindProxy(t, /op=RENAME/, async (forward) => {
    await direct.delete(`${home}/rival/from`);
    await direct.create(`${home}/rival/to`, 'same');
    return loseReply(forward, Buffer.alloc(0));
  });
  await files.create(`${home}/rival/from`, 'same');
  await assert.rejects(files.rename(`${home}/rival/from`, `${home}/rival/to`), { kind: 'exists' });
});

test('a rename that is answered with false has failed', async (t) => {
  const files = await behindProxy(t, /op=RENAME/, async () => ({ status: 200, body: '{"boolean":false}' }), 2);
  for (const name of ['from', 'taken']) await files.create(`${home}/false/${name}`, name);
  await assert.rejects(files.rename(`${home}/false/from`, `${home}/false/taken`), { kind: 'exists' });
  await assert.rejects(files.rename(`${home}/false/from`, `${home}/false/no/parent`), { kind: 'not-found' });
});

const listingFaults: Record<string, Fault> = {
  'has no pages': refuse(400, 'IllegalArgumentException', 'No enum constant LISTSTATUS_BATCH'),
  'breaks off': async () => ({ status: 200, body: '{"DirectoryListing":{' }),
  'is starting': async () => ({ status: 404, body: '<title>Not Found</title>' }),
};
for (const [name, fault] of Object.entries(listingFaults))
  test(`a directory is listed by a server that ${name}`, async (t) => {
    const files = await behindProxy(t, /op=LISTSTATUS_BATCH/, fault);
    await files.mkdirs(`${home}/listed/entry`);
    assert.deepEqual(await files.list(`${home}/listed`), [await direct.stat(`${home}/listed/entry`)]);
  });

test('an outage is reported when patience ends, or when the file system is closed', async () => {
  const url = `webhdfs://127.0.0.1:${await reservePort()}`;
  const outage = { kind: 'unavailable', message: /ECONNREFUSED/ };
  await assert.rejects(openFileSystem(url, settings, { patience: 200 }).stat('/'), outage);
  const files = openFileSystem(url, settings, { patience: Infinity });
  await Promise.all([assert.rejects(files.stat('/'), { kind: 'unavailable' }), files.close()]);
});

test('the wrong port or protocol is named at once', async () => {
  const rpc = openFileSystem(hadoop.url.replace('hdfs', 'webhdfs'), settings);
  await assert.rejects(rpc.stat('/'), { kind: 'refused', message: /RPC port/ });
  const tls = openFileSystem(`swebhdfs://${settings.get('dfs.namenode.http-address')}`, settings);
  await assert.rejects(tls.stat('/'), { kind: 'refused', message: /SSL/ });
});

test("files have the user's name and the site's umask", async () => {
  const files = openFileSystem('/', settings.with({ 'fs.permissions.umask-mode': '027' }), { user: 'ingest' });
  await files.create(`${home}/owned`, 'x');
  const url = `http://${settings.get('dfs.namenode.http-address')}/webhdfs/v1${home}/owned?op=GETFILESTATUS`;
  const { owner, permission } = (await (await fetch(url)).json()).FileStatus;
  assert.deepEqual([owner, permission], ['ingest', '640']);
});
