import { Char, isDigit } from './ascii.js';

const ipv4 = new Uint8Array(4);

/**
 * Reads an address as the cluster does. An IPv4-mapped address is its IPv4 address, and a zone is dropped.
 * The result holds until the next call.
 */
export function parseAddress(bytes: Buffer, start: number, end: number): Uint8Array | undefined {
  return parseIpv4(bytes, start, end) ?? parseIpv6(bytes.toString('latin1', start, end));
}

function parseIpv4(bytes: Buffer, at: number, end: number): Uint8Array | undefined {
  for (let part = 0; part < 4; part++) {
    if (part > 0 && (at === end || bytes[at++] !== Char.dot)) return undefined;
    const start = at;
    let value = 0;
    while (at < end && isDigit(bytes[at]!)) value = value * 10 + bytes[at++]! - Char.zero;
    if (at === start || value > 255 || (bytes[start] === Char.zero && at > start + 1)) return undefined;
    ipv4[part] = value;
  }
  return at === end ? ipv4 : undefined;
}

function parseIpv6(spelling: string): Uint8Array | undefined {
  let text = spelling.replace(/%[^]+$/, '');
  if (text.includes('.')) {
    const tailStart = text.lastIndexOf(':') + 1;
    const tail = parseIpv4(Buffer.from(text, 'latin1'), tailStart, text.length);
    if (!tail) return undefined;
    text = text.slice(0, tailStart) + Buffer.from(tail).toString('hex').replace(/^..../, '$&:');
  }
  const [head = [], rest, ...others] = text.split('::').map((half) => (half === '' ? [] : half.split(':')));
  const omitted = 8 - head.length - (rest?.length ?? 0);
  if (others.length > 0 || (rest ? omitted < 1 : omitted !== 0)) return undefined;
  const groups = [...head, ...Array<string>(omitted).fill('0'), ...(rest ?? [])];
  if (!groups.every((group) => /^0*[\da-f]{1,4}$/i.test(group))) return undefined;
  const hex = groups.map((group) => group.padStart(4, '0').slice(-4)).join('');
  return Buffer.from(hex.replace(/^0{20}f{4}/i, ''), 'hex');
}

/** As PostgreSQL prints an IPv6 address. */
export function formatIpv6(address: Uint8Array): string {
  const groups = Array.from({ length: 8 }, (_, i) => (address[2 * i]! * 256 + address[2 * i + 1]!).toString(16));
  let gapStart = 0;
  let gapLength = 0;
  for (let i = 0, length = 0; i < 8; i++) {
    length = groups[i] === '0' ? length + 1 : 0;
    if (length > gapLength) [gapStart, gapLength] = [i + 1 - length, length];
  }
  if (gapLength < 2) return groups.join(':');
  if (gapStart === 0 && gapLength === 6) return `::${address.subarray(12).join('.')}`;
  return `${groups.slice(0, gapStart).join(':')}::${groups.slice(gapStart + gapLength).join(':')}`;
}
