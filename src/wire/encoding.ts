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
  /**
   * Writes a range of UTF-8 to `out` in no more bytes than it had, and returns where it stopped. Fails on a character
   * that the client's encoding lacks.
   */
  writeForClient(this: void, source: Buffer, start: number, end: number, out: Buffer, at: number): number;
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
    writeForClient: (source, start, end, out, at) => at + source.copy(out, at, start, end),
    encode: (text) => Buffer.from(text),
  };
}

/** The bytes beyond ASCII, by the code point that each stands for. */
function upperHalf(charset: string): Map<number, number> {
  const bytes = Array.from({ length: 0x80 }, (_, i) => 0x80 + i);
  const codes = new Map(bytes.map((byte) => [iconv.decode(Buffer.of(byte), charset).charCodeAt(0), byte]));
  codes.delete(0xfffd);
  return codes;
}

function singleByte(name: string, charset: string): Encoding {
  let bytesByCode: Map<number, number> | undefined;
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
    writeForClient(source, start, end, out, at) {
      for (let i = start; i < end;) {
        const lead = source[i++]!;
        if (lead < 0x80) {
          out[at++] = lead;
          continue;
        }
        const length = sequenceLength(lead);
        let code = lead & (0x7f >> length);
        for (let n = 1; n < length; n++) code = (code << 6) | (source[i++]! & 0x3f);
        const byte = (bytesByCode ??= upperHalf(charset)).get(code);
        if (byte === undefined) throw untranslatable(source.subarray(i - length, i), 'UTF8', name);
        out[at++] = byte;
      }
      return at;
    },
    encode: (text) => iconv.encode(text, charset),
  };
}

export function toClient(encoding: Encoding, text: string): Buffer {
  const bytes = Buffer.from(text);
  return bytes.subarray(0, encoding.writeForClient(bytes, 0, bytes.length, bytes, 0));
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
