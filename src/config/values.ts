// Readers for settings, shared by flags and files. Each error completes a sentence that starts with the setting's name.
import { isIP } from 'node:net';
import { HTTP_PORT, TRANSPORT_PORT } from './cluster-settings.js';

export class InvalidValue extends Error {}

/** By the name of each setting. */
export type Readers = Readonly<Record<string, (text: string) => unknown>>;
export type Values<Known extends Readers> = { [Key in keyof Known]?: ReturnType<Known[Key]> };

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidValue(`must be a whole number from ${min} to ${max}, not ${JSON.stringify(text)}`);
  };
}

export const readListeningPort = wholeNumber(0, 65_535);
export const readPageSize = wholeNumber(1, 1_000_000);

export function readClusterPort(text: string): number {
  const port = wholeNumber(1, 65_535)(text);
  if (port !== TRANSPORT_PORT) return port;
  throw new InvalidValue(
    `names port ${port}, the transport port. elastigres needs the HTTP port, usually ${HTTP_PORT}`,
  );
}

const MILLISECONDS = { ns: 1e-6, us: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** A timer holds little more. */
const MAX_DAYS = 24;

/** A number and a unit, as Presto writes them. Gives whole milliseconds. */
export function readDuration(text: string): number {
  const [, number, unit] = /^(\d+(?:\.\d+)?)\s*(ns|us|ms|s|m|h|d)$/.exec(text) ?? [];
  const duration = Math.ceil(Number(number) * MILLISECONDS[unit as keyof typeof MILLISECONDS]);
  if (duration > 0 && duration <= MAX_DAYS * MILLISECONDS.d) return duration;
  throw new InvalidValue(
    `must be a time from 1ms to ${MAX_DAYS}d with its unit, such as 500ms, 10s or 2m, not ${JSON.stringify(text)}`,
  );
}

/** Any text will do, so no error can quote it. */
export function readSecret(text: string): string {
  return text;
}

export function readBoolean(text: string): boolean {
  if (/^(true|on)$/i.test(text)) return true;
  if (/^(false|off)$/i.test(text)) return false;
  throw new InvalidValue(`must be true or false, not ${JSON.stringify(text)}`);
}

export function oneOf<const Choice extends string>(...choices: Choice[]): (text: string) => Choice {
  return (text) => {
    const choice = choices.find((known) => known === text.toLowerCase());
    if (choice) return choice;
    throw new InvalidValue(`must be ${choices.join(' or ')}, not ${JSON.stringify(text)}`);
  };
}

export function readPath(text: string): string {
  if (text === '') throw new InvalidValue('must name a file');
  if (/\p{Cc}/u.test(text)) throw new InvalidValue('holds an escape such as \\t. Write each \\ of a path as \\\\ or /');
  return text;
}

/** An IPv6 address comes back without brackets. */
export function readHost(text: string): string {
  const host = text.replace(/^\[(.*)\]$/, '$1');
  if (isIP(host) !== 0 || /^[\w-]+(\.[\w-]+)*\.?$/.test(host)) return host;
  throw new InvalidValue('must be one host name or address, with no scheme, port or quotes');
}

function isDecodable(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}

/** The errors never quote the text, which may hold a password. */
export function readClusterUrl(text: string): string {
  const url = URL.parse(text);
  const escaping = 'Percent-encode any / ? # % in a user name or password, as in %2F for /';
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    const advice = /^https?:.*@/.test(text) ? `. ${escaping}` : '';
    throw new InvalidValue(`must be an http or https URL, such as http://localhost:9200${advice}`);
  }
  if (`${url.pathname}${url.search}${url.hash}`.includes('@') || !isDecodable(`${url.username}:${url.password}`))
    throw new InvalidValue(`has a user name or password that cannot be read. ${escaping}`);
  if (url.search || url.hash) throw new InvalidValue('must end with the port or a path. Remove the ? or # part');
  return url.href.replace(/\/$/, '');
}

/** URLs of one cluster's nodes, with commas between them. */
export function readClusterUrls(text: string): string[] {
  const urls = text.split(/\s*,\s*(?=https?:\/\/)/i).map(readClusterUrl);
  const logins = urls
    .map((url) => new URL(url))
    .flatMap((url) => (url.username ? `${url.username}:${url.password}` : []));
  if (new Set(logins).size > 1) throw new InvalidValue('must give the same user and password for every node');
  return urls;
}

/** Reads a setting, and says where it came from if it is wrong. */
export function readSetting<Value>(origin: string, text: string, read: (text: string) => Value): Value {
  try {
    return read(text.trim());
  } catch (error) {
    throw error instanceof InvalidValue ? new Error(`${origin} ${error.message}.`) : error;
  }
}

/** The same, for a flag that may be left out. */
export function readFlag<Value>(
  name: string,
  text: string | undefined,
  read: (text: string) => Value,
): Value | undefined {
  return text === undefined ? undefined : readSetting(name, text, read);
}
