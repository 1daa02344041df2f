// The codecs of record batches, as Java's producer writes them.
import { gunzipSync } from 'node:zlib';
import { compressionsAlgorithms } from '@platformatic/kafka';
import { loadZstd } from '../bytes/zstd.js';

export type Inflate = (bytes: Buffer) => Buffer;

const MAX_INFLATED_BYTES = 256 << 20;

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** Java frames its blocks as the Xerial library does. Other producers write one bare block. */
function inflateSnappy(bytes: Buffer): Buffer {
  const { snappy } = compressionsAlgorithms;
  if (!XERIAL_MAGIC.equals(bytes.subarray(0, XERIAL_MAGIC.length))) return snappy.decompressSync(bytes);
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < bytes.length;) {
    const end = at + 4 + bytes.readUInt32BE(at);
    blocks.push(snappy.decompressSync(bytes.subarray(at + 4, end)));
    at = end;
  }
  return blocks.length === 1 ? blocks[0]! : Buffer.concat(blocks);
}

/** By the number in a batch's attributes. */
const codecs: (Inflate | undefined)[] = [
  (bytes) => bytes,
  (bytes) => gunzipSync(bytes, { maxOutputLength: MAX_INFLATED_BYTES }),
  inflateSnappy,
  (bytes) => compressionsAlgorithms.lz4.decompressSync(bytes),
];
const ZSTD = 4;

export function loadedCodec(number: number): Inflate | undefined {
  return codecs[number];
}

export async function loadCodec(number: number): Promise<Inflate> {
  if (number !== ZSTD) throw new Error(`its compression, number ${number}, is unknown`);
  return (codecs[ZSTD] = await loadZstd(MAX_INFLATED_BYTES));
}
