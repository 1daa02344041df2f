import { randomBytes, timingSafeEqual } from 'node:crypto';
import { SqlError, SqlState } from '../sql/error.js';
import type { Connection } from '../wire/connection.js';
import { decodeSaslStart } from '../wire/frontend.js';
import { hmac, KEY_BYTES, sha256, type Verifier } from './verifier.js';

const MECHANISM = 'SCRAM-SHA-256';
const BOUND_MECHANISM = 'SCRAM-SHA-256-PLUS';
const BINDING_FLAG = 'p=tls-server-end-point';
const NONCE_BYTES = 18;
/** The name in it is ignored, as the start-up packet has given one. */
const CLIENT_FIRST = /^(?<header>(?<flag>[^,]+),,)(?<bare>n=[^,]*,r=(?<nonce>[!-+\--~]+)(,.*)?)$/s;
const CLIENT_FINAL = /^(?<signed>c=(?<binding>[^,]+),r=(?<nonce>[^,]+)(,.*)?),p=(?<proof>[^,]+)$/s;

function violation(detail: string): SqlError {
  return new SqlError(SqlState.protocolViolation, 'malformed SCRAM message', { detail });
}

function fieldsOf(pattern: RegExp, message: Buffer): Record<string, string | undefined> {
  const fields = pattern.exec(message.toString())?.groups;
  if (!fields) throw violation('Its attributes are not those of RFC 5802.');
  return fields;
}

/** `y` says that the client would have bound the channel had we offered to. If we did, somebody hid the offer. */
function allowedFlags(mechanism: string, offered: readonly string[]): string[] {
  if (!offered.includes(mechanism)) throw violation('The mechanism is not one that was offered.');
  if (mechanism === BOUND_MECHANISM) return [BINDING_FLAG];
  return offered.includes(BOUND_MECHANISM) ? ['n'] : ['n', 'y'];
}

/** Whether the client knows the password. Rejects if it leaves or breaks the protocol. `judge` runs the comparison. */
export async function provesPassword(
  connection: Connection,
  verifier: Verifier,
  judge: (isRight: () => boolean) => Promise<boolean>,
): Promise<boolean> {
  const binding = connection.tls?.binding;
  const mechanisms = binding ? [BOUND_MECHANISM, MECHANISM] : [MECHANISM];
  const { mechanism, data } = decodeSaslStart(await connection.challenge({ kind: 'saslOffer', mechanisms }));
  const { header = '', flag = '', bare, nonce: clientNonce } = fieldsOf(CLIENT_FIRST, data);
  if (!allowedFlags(mechanism, mechanisms).includes(flag)) throw violation('Channel binding was wrongly negotiated.');

  const nonce = `${clientNonce}${randomBytes(NONCE_BYTES).toString('base64')}`;
  const serverFirst = `r=${nonce},s=${verifier.salt.toString('base64')},i=${verifier.iterations}`;
  const final = fieldsOf(CLIENT_FINAL, await connection.challenge({ kind: 'saslContinue', text: serverFirst }));
  const channel = Buffer.concat([Buffer.from(header), ...(binding && flag === BINDING_FLAG ? [binding] : [])]);
  if (final.binding !== channel.toString('base64')) {
    throw new SqlError(SqlState.invalidAuthorization, 'SCRAM channel binding check failed');
  }
  const proof = Buffer.from(final.proof ?? '', 'base64');
  if (final.nonce !== nonce || proof.length !== KEY_BYTES)
    throw violation('Its nonce or the size of its proof is wrong.');

  const transcript = `${bare},${serverFirst},${final.signed}`;
  const clientKey = Buffer.from(hmac(verifier.storedKey, transcript).map((byte, i) => byte ^ proof[i]!));
  if (!(await judge(() => timingSafeEqual(sha256(clientKey), verifier.storedKey)))) return false;
  connection.send({ kind: 'saslFinal', text: `v=${hmac(verifier.serverKey, transcript).toString('base64')}` });
  return true;
}
