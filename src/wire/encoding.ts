import { isAscii, isUtf8 } from 'node:buffer';
import iconv from 'iconv-lite';
import { SqlError, SqlState } from '../sql/error.js';

/** A value of `client_encoding`. Each one agrees with ASCII, and uses no ASCII byte inside another character. */
export interface Encoding {
  readonly name: string;
  /** Whether the client's bytes differ from the UTF-8 that the server works in. */
  readonly converts: boolean;
  /** Checks the client's bytes, and gives them as UTF-8. */
  toServer(bytes: Buffer): Buffer;
  /** Fails on a character that the client's encoding lacks. */
  toClient(utf8: Buffer): Buffer;
  /** For names and messages, which must get through: a character that the encoding lacks becomes `?`. */
  encode(text: string): Buffer;
}

function hex(bytes: Buffer): string {
  return Array.from(bytes, (byte) => `0x${byte.toString(16).padStart(2, '0')}`).join(' ');
}

function sequenceLength(lead: number): number {
  if (lead < 0xc0 || lead >= 0xf8) return 1;
  if (lead < 0xe0) return 2;
  return lead < 0xf0 ? 3 : 4;
}

function invalidSequence(bytes: Buffer, name: string): SqlError {
  return new SqlError(SqlState.characterNotInRepertoire, `invalid byte sequence for encoding "${name}": ${hex(bytes)}`);
}

function untranslatable(bytes: Buffer, from: string, to: string): SqlError {
  return new SqlError(
    SqlState.untranslatableCharacter,
    `character with byte sequence ${hex(bytes)} in encoding "${from}" has no equivalent in encoding "${to}"`,
  );
}

function checkUtf8(bytes: Buffer): Buffer {
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes;
  for (let at = 0; ;) {
    const lead = bytes.readUInt8(at);
    const length = sequenceLength(lead);
    if (lead === 0 || lead >= 0x80) {
      const sequence = bytes.subarray(at, at + length);
      if (lead === 0 || !isUtf8(sequence)) throw invalidSequence(sequence, 'UTF8');
    }
    at += length;
  }
}

function unconverted(name: string): Encoding {
  return {
    name,
    converts: false,
    toServer: checkUtf8,
    toClient: (bytes) => bytes,
    encode: (text) => Buffer.from(text),
  };
}

function singleByte(name: string, charset: string): Encoding {
  return {
    name,
    converts: true,
    toServer(bytes) {
      if (bytes.includes(0)) throw invalidSequence(Buffer.of(0), name);
      if (isAscii(bytes)) return bytes;
      const text = iconv.decode(bytes, charset);
      const gap = text.indexOf('\ufffd');
      if (gap >= 0) throw untranslatable(bytes.subarray(gap, gap + 1), name, 'UTF8');
      return Buffer.from(text);
    },
    toClient(bytes) {
      if (isAscii(bytes)) return bytes;
      const survives = (text: string): boolean =>
        !text.includes('\ufffd') && iconv.decode(iconv.encode(text, charset), charset) === text;
      const text = bytes.toString();
      if (survives(text)) return iconv.encode(text, charset);
      throw untranslatable(Buffer.from(Array.from(text).find((character) => !survives(character)) ?? ''), 'UTF8', name);
    },
    encode: (text) => iconv.encode(text, charset),
  };
}

export const utf8 = unconverted('UTF8');

const squash = (name: string): string => name.toLowerCase().replaceAll(/[^a-z0-9]/g, '');

const charsets: readonly (readonly [name: string, charset: string])[] = [
  ...[1, 2, 3, 4, 9, 10, 13, 14, 15, 16].map((part, i) => [`LATIN${i + 1}`, `iso-8859-${part}`] as const),
  ...[5, 6, 7, 8].map((part) => [`ISO_8859_${part}`, `iso-8859-${part}`] as const),
  ...[874, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258].map((n) => [`WIN${n}`, `windows-${n}`] as const),
  ['WIN866', 'cp866'],
  ['KOI8R', 'koi8-r'],
  ['KOI8U', 'koi8-u'],
];

const encodings = new Map<string, Encoding>([
  ['utf8', utf8],
  ['unicode', utf8],
  ['sqlascii', unconverted('SQL_ASCII')],
  ...charsets.flatMap(([name, charset]) => {
    const encoding = singleByte(name, charset);
    return [name, charset].map((alias) => [squash(alias), encoding] as const);
  }),
]);

/** Ignores case and punctuation, as PostgreSQL does: asyncpg asks for `'utf-8'`, quotes included. */
export function findEncoding(name: string): Encoding | undefined {
  return encodings.get(squash(name));
}
