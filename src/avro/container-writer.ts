import { randomBytes } from 'node:crypto';
import type { Codec } from './codecs.js';
import { MAGIC, SYNC_SIZE } from './container.js';
import { AvroOutput } from './output.js';

const out = new AvroOutput();

/** Makes the parts of container files of one schema. A file is the header and any number of blocks. */
export class ContainerFormat {
  readonly header: Buffer;
  private readonly sync = randomBytes(SYNC_SIZE);

  constructor(
    schemaText: string,
    private readonly codec: Codec,
  ) {
    this.header = out.collect(() => {
      out.append(MAGIC);
      out.integer(2);
      for (const text of ['avro.schema', schemaText, 'avro.codec', codec.name]) out.text(text);
      out.byte(0);
      out.append(this.sync);
    });
  }

  /** The result is overwritten by the next call. */
  block(count: number, values: Buffer): Buffer {
    out.clear();
    out.integer(count);
    out.sized(this.codec.compress(values));
    out.append(this.sync);
    const block = out.bytes.subarray(0, out.length);
    out.length = 0;
    return block;
  }
}
