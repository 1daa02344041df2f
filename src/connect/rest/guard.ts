// Who may call. Whoever can make a connector can write files as the worker, and read other connectors' passwords.
import type { IncomingMessage } from 'node:http';
import { isLoopback } from '../../wire/loopback.js';
import { RestError } from './http.js';

/** Rejects after too many wrong passwords. */
export type Authenticate = (user: string, password: string, address: string | undefined) => Promise<boolean>;

function refusePages({ headers }: IncomingMessage): void {
  if (headers.origin !== undefined || (headers['sec-fetch-site'] ?? 'none') !== 'none')
    throw new RestError(403, 'Requests from web pages are refused.');
}

/** A page whose own name has been pointed at 127.0.0.1 sends that name. */
function refuseOtherNames({ headers }: IncomingMessage): void {
  const host = URL.parse(`http://${headers.host}`)?.hostname.replaceAll(/[[\]]/g, '') ?? '';
  if (host !== 'localhost' && !isLoopback(host))
    throw new RestError(403, 'Without logins, this worker answers only as localhost or a loopback address.');
}

async function demandLogin({ headers, socket }: IncomingMessage, authenticate: Authenticate): Promise<void> {
  const [, encoded = ''] = /^Basic +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
  const [, user, password = ''] = /^([^:]{1,63}):(.{0,1024})$/s.exec(Buffer.from(encoded, 'base64').toString()) ?? [];
  if (!user || !(await authenticate(user, password, socket.remoteAddress)))
    throw new RestError(401, 'A user and password are needed.', { 'www-authenticate': 'Basic realm="elastigres"' });
}

export async function admit(request: IncomingMessage, authenticate: Authenticate | undefined): Promise<void> {
  refusePages(request);
  if (authenticate) await demandLogin(request, authenticate);
  else refuseOtherNames(request);
}
