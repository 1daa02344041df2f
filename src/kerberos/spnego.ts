import { randomUUID } from 'node:crypto';
import type { KerberosLogin } from '../config/hadoop-kerberos.js';
import { KerberosError } from './error.js';

const spnegoOid = Buffer.from('2b0601050502', 'hex');

/** The library finds krb5.conf through the environment, which all logins share. So they take turns. */
let lastTurn: Promise<unknown> = Promise.resolve();

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const length = [];
  for (let rest = content.length; rest > 0; rest >>= 8) length.unshift(rest & 0xff);
  const head = content.length < 0x80 ? [tag, content.length] : [tag, 0x80 | length.length, ...length];
  return Buffer.concat([Buffer.from(head), content]);
}

/** RFC 4178's NegTokenInit. The library could wrap the token too, but would then hide why a login failed. */
function offer(mechanism: Buffer, token: Buffer): Buffer {
  const fields = der(0x30, der(0xa0, der(0x30, der(0x06, mechanism))), der(0xa2, der(0x04, token)));
  return der(0x60, der(0x06, spnegoOid), der(0xa0, fields));
}

/**
 * Gives a new Authorization header for each request to `HTTP/host`. Tickets stay in this process's memory and are
 * replaced before they expire. Nothing is loaded or contacted until the first call.
 */
export function spnego({ principal, keytab, configuration }: KerberosLogin): (host: string) => Promise<string> {
  const cache = `MEMORY:${randomUUID()}`;
  const negotiate = async (host: string): Promise<string> => {
    const { initialToken, kerberosOid } = await import('./gssapi.js');
    if (configuration && process.env.KRB5_CONFIG !== configuration) process.env.KRB5_CONFIG = configuration;
    try {
      const token = await initialToken(principal, keytab, cache, `HTTP@${host}`);
      return `Negotiate ${offer(kerberosOid, token).toString('base64')}`;
    } catch (error) {
      if (!(error instanceof KerberosError)) throw error;
      const attempt = `${principal}, with the keytab ${keytab}, got no Kerberos ticket for HTTP/${host}`;
      throw new KerberosError(`${attempt}: ${error.message}`, error.isPassing);
    }
  };
  return (host) => {
    const header = lastTurn.then(() => negotiate(host));
    lastTurn = header.catch(() => {});
    return header;
  };
}
