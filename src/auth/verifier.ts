// What a server keeps of a password under SCRAM-SHA-256 (RFC 5802 and 7677), written as PostgreSQL writes it.
import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import saslprep from '@mongodb-js/saslprep';

export interface Verifier {
  readonly iterations: number;
  readonly salt: Buffer;
  readonly storedKey: Buffer;
  readonly serverKey: Buffer;
}

/** PostgreSQL's default. Clients repeat this work for every connection. */
const ITERATIONS = 4096;
const SALT_BYTES = 16;
export const KEY_BYTES = 32;
const KEY_PATTERN = '([A-Za-z0-9+/]{43}=)';
const PATTERN = new RegExp(
  `^SCRAM-SHA-256\\$([1-9]\\d{0,8}):([A-Za-z0-9+/]{2,}={0,2})\\$${KEY_PATTERN}:${KEY_PATTERN}$`,
);

export const hmac = (key: Buffer, text: string): Buffer => createHmac('sha256', key).update(text).digest();
export const sha256 = (bytes: Buffer): Buffer => createHash('sha256').update(bytes).digest();

/** Like PostgreSQL's clients, takes a password that SASLprep refuses as it is. */
function normalize(password: string): string {
  try {
    return saslprep(password);
  } catch {
    return password;
  }
}

export function makeVerifier(password: string, salt = randomBytes(SALT_BYTES)): Verifier {
  const salted = pbkdf2Sync(normalize(password), salt, ITERATIONS, KEY_BYTES, 'sha256');
  return {
    iterations: ITERATIONS,
    salt,
    storedKey: sha256(hmac(salted, 'Client Key')),
    serverKey: hmac(salted, 'Server Key'),
  };
}

/** For a user who does not exist. No password fits it, and it looks like `model` and the same at every login. */
export function decoyVerifier(user: string, model: Verifier): Verifier {
  const salt = createHash('shake256', { outputLength: model.salt.length }).update(
    hmac(model.serverKey, `decoy ${user}`),
  );
  return { ...model, salt: salt.digest(), storedKey: randomBytes(KEY_BYTES) };
}

export function formatVerifier({ iterations, salt, storedKey, serverKey }: Verifier): string {
  const [a, b, c] = [salt, storedKey, serverKey].map((bytes) => bytes.toString('base64'));
  return `SCRAM-SHA-256$${iterations}:${a}$${b}:${c}`;
}

export function parseVerifier(text: string): Verifier | undefined {
  const [, iterations, ...parts] = PATTERN.exec(text) ?? [];
  const [salt, storedKey, serverKey] = parts.map((part) => Buffer.from(part, 'base64'));
  return salt && storedKey && serverKey && { iterations: Number(iterations), salt, storedKey, serverKey };
}
