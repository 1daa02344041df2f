// The codecs of container files. Each library is loaded when first needed.
import { createRequire } from 'node:module';
import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import { loadZstd } from '../bytes/zstd.js';
import { AvroError } from './contract.js';

export const MAX_BLOCK_SIZE = 256 << 20;

const require = createRequire(import.meta.url);

export interface Codec {
  readonly name: string;
  compress(data: Buffer): Buffer;
}

type Decompress = (data: Buffer) => Buffer | Promise<Buffer>;

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

async function gather(parts: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const copies: Buffer[] = [];
  let size = 0;
  for await (const part of parts) {
    if ((size += part.length) > MAX_BLOCK_SIZE) throw new Error(`it holds over ${MAX_BLOCK_SIZE} bytes`);
    copies.push(Buffer.from(part));
  }
  return Buffer.concat(copies);
}

const compressors = {
  null: async () => (data) => data,
  deflate: async () => (data) => deflateRawSync(data),
  snappy: async () => {
    const { snappyCompress } = await import('@platformatic/wasm-utils');
    return (data) => {
      const checksum = Buffer.allocUnsafe(4);
      checksum.writeUInt32BE(crc32(data));
      return Buffer.concat([snappyCompress(data), checksum]);
    };
  },
  zstandard: async () => {
    const zstd = await (await import('@hpcc-js/wasm-zstd')).Zstd.load();
    return (data) => asBuffer(zstd.compress(data));
  },
} satisfies Record<string, () => Promise<Codec['compress']>>;

const decompressors = new Map<string, () => Promise<Decompress>>(
  Object.entries({
    null: async () => (data) => data,
    deflate: async () => (data) => inflateRawSync(data, { maxOutputLength: MAX_BLOCK_SIZE }),
    snappy: async () => {
      const { snappyDecompress } = await import('@platformatic/wasm-utils');
      return (data) => {
        const values = snappyDecompress(data.subarray(0, -4));
        if (crc32(values) !== data.readUInt32BE(data.length - 4)) throw new Error('its checksum is wrong');
        return values;
      };
    },
    // The library that compresses can neither read a frame without its size, as Java writes them, nor limit a size.
    zstandard: () => loadZstd(MAX_BLOCK_SIZE),
    bzip2: async () => (require('seek-bzip') as { decode: Decompress }).decode,
    xz: async () => {
      const { XzReadableStream } = require('xz-decompress') as typeof import('xz-decompress');
      return (data) => gather(new XzReadableStream(new Blob([data]).stream()));
    },
  } satisfies Record<string, () => Promise<Decompress>>),
);

export type WritableCodec = keyof typeof compressors;
export const writableCodecs = Object.keys(compressors) as WritableCodec[];

export async function loadCodec(name: WritableCodec): Promise<Codec> {
  return { name, compress: await compressors[name]() };
}

const loaded = new Map<string, Promise<Decompress>>();

export async function loadDecompressor(name: string): Promise<(data: Buffer) => Promise<Buffer>> {
  const load = decompressors.get(name);
  if (!load) throw new AvroError(`the Avro codec ${JSON.stringify(name)} is not supported`);
  if (!loaded.has(name)) loaded.set(name, load());
  const decompress = await loaded.get(name)!;
  return async (data) => {
    try {
      return await decompress(data);
    } catch (error) {
      throw new AvroError(`an Avro block cannot be read as ${name}: ${(error as Error).message}`);
    }
  };
}
