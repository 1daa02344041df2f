// The files of one Kafka partition that are committed together. Full blocks wait in a local file, not in memory.
import { writeSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import type { ContainerFormat } from '../../avro/container-writer.js';
import { copyBytes } from '../../avro/output.js';
import { Budget } from '../../bytes/budget.js';
import { openNameless } from '../../bytes/nameless-file.js';
import type { Content } from '../../hdfs/contract.js';
import type { Encoded, RecordSchema } from '../convert/converter.js';

const BLOCK_SIZE = 64 << 10;
const MIN_BUFFER_SIZE = 256;
/** What a group may hold even when the process is over its budget, so that blocks do not become tiny. */
const GROUP_ALLOWANCE = 256 << 10;
const READ_SIZE = 256 << 10;
/** Up to here a loop over words beats the cost of calling into the runtime. */
const MAX_WORD_COPY = 400;
const NO_BYTES = Buffer.alloc(0);
const NO_VIEW = new DataView(NO_BYTES.buffer);

/** The buffers of all open files in the process. */
export const bufferMemory = new Budget(16 << 20);

export class OpenFile {
  last = 0;
  /** The values of the block being filled. */
  buffer = NO_BYTES;
  view = NO_VIEW;
  length = 0;
  count = 0;
  /** The blocks before it, in the spool. */
  readonly extents: { readonly start: number; end: number }[] = [];

  constructor(
    readonly directory: string,
    readonly first: number,
  ) {}
}

export class FileGroup {
  readonly files = new Map<string, OpenFile>();
  records = 0;
  /** The bytes of its buffers. */
  held = 0;
  spooled = 0;
  private spool: FileHandle | undefined;

  constructor(
    readonly schema: RecordSchema,
    private readonly format: ContainerFormat,
    /** Of the first record. */
    readonly firstTime: number,
    /** When the clock ends it. */
    readonly deadline: number,
  ) {}

  /** Returns a promise if the caller must wait before adding more. */
  add(directory: string, offset: number, { bytes, view, start, end }: Encoded): Promise<void> | undefined {
    let file = this.files.get(directory);
    if (!file) this.files.set(directory, (file = new OpenFile(directory, offset)));
    const length = file.length + end - start;
    const capacity = file.buffer.length;
    if (length > capacity) this.resize(file, Math.max(length, MIN_BUFFER_SIZE, Math.min(4 * capacity, BLOCK_SIZE)));
    let [from, to] = [start, file.length];
    if (view && end - start <= MAX_WORD_COPY)
      for (const target = file.view; from + 4 <= end; from += 4, to += 4)
        target.setInt32(to, view.getInt32(from, true), true);
    copyBytes(bytes, from, end, file.buffer, to);
    file.length = length;
    file.last = offset;
    file.count++;
    this.records++;
    if (this.held > GROUP_ALLOWANCE && !bufferMemory.hasRoomFor(0)) return this.spill([...this.files.values()], false);
    // The margin lets the next record of this size fit.
    if (length + 2 * (end - start) >= BLOCK_SIZE || file.count >= BLOCK_SIZE) return this.spill([file], true);
    return undefined;
  }

  contentOf(file: OpenFile): Content {
    const { format, spool } = this;
    const lastBlock = (): Buffer => (file.count > 0 ? format.block(file.count, valuesOf(file)) : NO_BYTES);
    if (file.extents.length === 0) return () => [Buffer.concat([format.header, lastBlock()])];
    return async function* () {
      yield format.header;
      for (const { start, end } of file.extents)
        for (let at = start; at < end;) {
          const chunk = Buffer.allocUnsafe(Math.min(READ_SIZE, end - at));
          const { bytesRead } = await spool!.read(chunk, 0, chunk.length, at);
          if (bytesRead === 0) throw new Error('A local temporary file has lost its end.');
          yield chunk.subarray(0, bytesRead);
          at += bytesRead;
        }
      if (file.count > 0) yield Buffer.from(lastBlock());
    };
  }

  async discard(): Promise<void> {
    bufferMemory.used -= this.held;
    this.held = 0;
    this.files.clear();
    await this.spool?.close().catch(() => {});
  }

  private resize(file: OpenFile, capacity: number): void {
    const buffer = capacity > 0 ? Buffer.allocUnsafeSlow(capacity) : NO_BYTES;
    file.buffer.copy(buffer, 0, 0, file.length);
    this.held += capacity - file.buffer.length;
    bufferMemory.used += capacity - file.buffer.length;
    file.buffer = buffer;
    file.view = new DataView(buffer.buffer);
  }

  private async spill(files: readonly OpenFile[], keepsBuffer: boolean): Promise<void> {
    const { fd } = (this.spool ??= await openNameless('sink'));
    for (const file of files) {
      if (file.count > 0) {
        // The block's memory is shared, and writing to the page cache is quicker than handing a copy to a thread.
        const block = this.format.block(file.count, valuesOf(file));
        const start = this.spooled;
        for (let done = 0; done < block.length;) done += writeSync(fd, block, done, block.length - done, start + done);
        this.spooled += block.length;
        const previous = file.extents.at(-1);
        if (previous?.end === start) previous.end = this.spooled;
        else file.extents.push({ start, end: this.spooled });
        file.length = file.count = 0;
      }
      if (!keepsBuffer || file.buffer.length > BLOCK_SIZE) this.resize(file, 0);
    }
  }
}

function valuesOf(file: OpenFile): Buffer {
  return file.buffer.subarray(0, file.length);
}
