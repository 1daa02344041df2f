// Reads Avro container files as they arrive, holding one block at a time.
import { LRUCache } from 'lru-cache';
import { loadDecompressor, MAX_BLOCK_SIZE } from './codecs.js';
import { AvroError, type AvroType, type Block } from './contract.js';
import { compileDecode } from './decode.js';
import { AvroInput, EndOfInput } from './input.js';
import { parseSchema } from './schema.js';

export const MAGIC = Buffer.from('Obj\x01', 'latin1');
export const SYNC_SIZE = 16;
/** A count and a size. */
const MAX_BLOCK_HEAD = 20;
const MAX_HEADER_SIZE = 16 << 20;

const readMetadata = compileDecode({ kind: 'map', values: { kind: 'bytes' } });
/** A table's many files have few schemas. */
const schemas = new LRUCache<string, AvroType>({ max: 100, memoMethod: (text) => parseSchema(text) });

class Window {
  bytes: Buffer = Buffer.alloc(0);
  private readonly source: AsyncIterator<Buffer>;

  constructor(chunks: AsyncIterable<Buffer>) {
    this.source = chunks[Symbol.asyncIterator]();
  }

  /** False if the file ends first. */
  async fill(size: number): Promise<boolean> {
    const parts = this.bytes.length > 0 ? [this.bytes] : [];
    let length = this.bytes.length;
    while (length < size) {
      const next = await this.source.next();
      if (next.done) break;
      parts.push(next.value);
      length += next.value.length;
    }
    this.bytes = parts.length === 1 ? parts[0]! : Buffer.concat(parts);
    return length >= size;
  }

  take(size: number): Buffer {
    const taken = this.bytes.subarray(0, size);
    this.bytes = this.bytes.subarray(size);
    return taken;
  }

  async close(): Promise<void> {
    await this.source.return?.();
  }
}

interface Header {
  readonly schemaText: string;
  readonly codec: string;
  readonly sync: Buffer;
}

async function readHeader(window: Window): Promise<Header> {
  await window.fill(MAGIC.length);
  if (!window.take(MAGIC.length).equals(MAGIC)) throw new AvroError('it is not an Avro container file');
  for (let size = 1024; size <= MAX_HEADER_SIZE; size *= 2) {
    const hasMore = await window.fill(size);
    const input = new AvroInput().load(window.bytes);
    try {
      const metadata = readMetadata(input) as ReadonlyMap<string, Buffer>;
      const sync = input.buffer(SYNC_SIZE);
      window.take(input.at);
      const schemaText = metadata.get('avro.schema')?.toString() ?? '';
      return { schemaText, codec: metadata.get('avro.codec')?.toString() ?? 'null', sync };
    } catch (error) {
      if (!(error instanceof EndOfInput && hasMore)) throw error;
    }
  }
  throw new AvroError(`the Avro file's header is longer than ${MAX_HEADER_SIZE} bytes`);
}

export async function readSchemaText(chunks: AsyncIterable<Buffer>): Promise<string> {
  const window = new Window(chunks);
  return (await readHeader(window).finally(() => window.close())).schemaText;
}

export async function* readBlocks(chunks: AsyncIterable<Buffer>): AsyncGenerator<Block> {
  const window = new Window(chunks);
  try {
    const { schemaText, codec, sync } = await readHeader(window);
    const schema = schemas.memo(schemaText);
    const decompress = await loadDecompressor(codec);
    const input = new AvroInput();
    while ((await window.fill(MAX_BLOCK_HEAD)) || window.bytes.length > 0) {
      const count = input.load(window.bytes).size();
      const size = input.size();
      if (Math.max(size, count) > MAX_BLOCK_SIZE) throw new AvroError(`an Avro block is over ${MAX_BLOCK_SIZE} bytes`);
      window.take(input.at);
      if (!(await window.fill(size + SYNC_SIZE))) throw new EndOfInput();
      const data = window.take(size);
      if (!window.take(SYNC_SIZE).equals(sync)) throw new AvroError("an Avro block does not end in the file's marker");
      yield { schema, count, data: await decompress(data) };
    }
  } finally {
    await window.close();
  }
}
