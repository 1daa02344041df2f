import { once } from 'node:events';
import { createServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { TestContext } from 'node:test';
import { clusterUrl } from '../support/services.js';

/** OpenSearch here has no Kerberos, so this stands before it and has each request's token checked. Gives HOST:PORT. */
export async function startGate(
  t: TestContext,
  tls: ServerOptions,
  accepts: (authorization: string) => Promise<boolean>,
) {
  const gate = createServer(tls, async (request, response) => {
    const body = (await text(request)) || undefined;
    if (!(await accepts(request.headers.authorization ?? ''))) return void response.writeHead(401).end();
    const headers = { 'content-type': request.headers['content-type']! };
    const reply = await fetch(clusterUrl() + request.url, { method: request.method, headers, body });
    response.writeHead(reply.status, { 'content-type': 'application/json' }).end(await reply.text());
  });
  await once(gate.listen(0, '127.0.0.1'), 'listening');
  t.after(() => gate.close().closeAllConnections());
  return `localhost:${(gate.address() as AddressInfo).port}`;
}
