// Record batches of format 2 (https://kafka.apache.org/documentation/#recordbatch). The library's reader makes several
// BigInts and buffers for each record, and inflates a whole answer at once.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32c, Reader } from '@platformatic/kafka';
import { freeBytes } from '../bytes/free.js';
import { loadCodec, loadedCodec } from './compression.js';
import { KafkaFailure } from './errors.js';
import { Cursor, KafkaRecord } from './record.js';

export interface AbortedTransaction {
  readonly producer: bigint;
  readonly firstOffset: number;
}

/** What one fetch brought of one partition. */
export interface Chunk {
  readonly name: string;
  /** The offset that was asked for. The first batch may start before it. */
  readonly from: number;
  /** Whole batches. */
  readonly bytes: Buffer;
  readonly aborted: readonly AbortedTransaction[];
}

export interface Slice {
  /** Emptied when the next slice is asked for. */
  readonly records: KafkaRecord[];
  /** Past the records, and past any markers and aborted records among them. */
  readonly nextOffset: number;
}

/** Where each field of a batch's header is. */
const At = {
  length: 8,
  magic: 16,
  checksum: 17,
  attributes: 21,
  lastDelta: 23,
  firstTime: 27,
  maxTime: 35,
  producer: 43,
  count: 57,
  records: 61,
};
const Attribute = { codec: 0x07, appendTime: 0x08, transactional: 0x10, control: 0x20 };
const PREFIX_BYTES = 12;
const FORMAT = 2;

/** About half a millisecond of work. */
const SLICE_RECORDS = 500;
const SLICE_BYTES = 128 << 10;

let lastTurn: Promise<void> = Promise.resolve();

/**
 * Lets one reader go on in each turn of the event loop. A fetch or a commit takes dozens of turns, so with long ones
 * it would advance only once the readers had nothing left to do.
 */
const ownTurn = (): Promise<void> => (lastTurn = lastTurn.then(() => nextTurn()));

const longAt = (bytes: Buffer, at: number): number => bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
const endOf = (bytes: Buffer, at: number): number => at + PREFIX_BYTES + bytes.readUInt32BE(at + At.length);
const offsetAfter = (bytes: Buffer, at: number): number => longAt(bytes, at) + bytes.readInt32BE(at + At.lastDelta) + 1;

/** The library copies a plain buffer before it sums it, but not one of its own. */
const checksumOf = (batch: Buffer): number => crc32c(Reader.from(batch.subarray(At.attributes)).buffer);

/** A small buffer may share its memory with others, and is left to the collector. */
export function freeUnshared(bytes: Buffer): void {
  if (bytes.length === bytes.buffer.byteLength) freeBytes(bytes);
}

/** A broker cuts its answer anywhere. Undefined if not even one batch is whole. */
export function wholeBatches(name: string, bytes: Buffer): { bytes: Buffer; nextOffset: number } | undefined {
  let [last, end] = [-1, 0];
  while (end + PREFIX_BYTES <= bytes.length && endOf(bytes, end) <= bytes.length) {
    if (bytes[end + At.magic] !== FORMAT)
      throw new KafkaFailure(`${name} holds records in a format from before Kafka 0.11, which cannot be read.`);
    [last, end] = [end, endOf(bytes, end)];
  }
  return last < 0 ? undefined : { bytes: bytes.subarray(0, end), nextOffset: offsetAfter(bytes, last) };
}

function readRecords(batch: Buffer, body: Buffer, from: number, records: KafkaRecord[]): void {
  const base = longAt(batch, 0);
  const appended = (batch.readInt16BE(At.attributes) & Attribute.appendTime) !== 0;
  const baseTime = longAt(batch, appended ? At.maxTime : At.firstTime);
  const cursor = new Cursor(body);
  for (let left = batch.readInt32BE(At.count); left > 0; left--) {
    const length = cursor.varint();
    const end = cursor.at++ + length;
    const timeDelta = cursor.varint();
    const offset = base + cursor.varint();
    const keyAt = cursor.at;
    const keyLength = cursor.varint();
    if (keyLength > 0) cursor.at += keyLength;
    const value = cursor.field();
    if (cursor.at >= end || end > body.length) throw new Error('a record runs past its end');
    if (offset >= from)
      records.push(new KafkaRecord(offset, appended ? baseTime : baseTime + timeDelta, value, body, keyAt, cursor.at));
    cursor.at = end;
  }
}

/** Says of each batch, in order, whether it is a transaction's marker or belongs to an aborted one. */
function transactionFilter({ aborted }: Chunk): (batch: Buffer) => boolean {
  const coming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const open = new Set<bigint>();
  return (batch) => {
    const attributes = batch.readInt16BE(At.attributes);
    if ((attributes & (Attribute.transactional | Attribute.control)) === 0) return false;
    const next = offsetAfter(batch, 0);
    while (coming.length > 0 && coming.at(-1)!.firstOffset < next) open.add(coming.pop()!.producer);
    const producer = batch.readBigInt64BE(At.producer);
    if ((attributes & Attribute.control) === 0) return open.has(producer);
    // A producer has one transaction at a time, so its next marker is the abort.
    open.delete(producer);
    return true;
  };
}

/** The committed records of a chunk, inflated a slice at a time. */
export async function* slicesOf(chunk: Chunk): AsyncGenerator<Slice> {
  const { bytes, from } = chunk;
  const isHidden = transactionFilter(chunk);
  const records: KafkaRecord[] = [];
  let size = 0;
  const inflated: Buffer[] = [];
  for (let at = 0; at < bytes.length;) {
    const batch = bytes.subarray(at, (at = endOf(bytes, at)));
    try {
      if (checksumOf(batch) !== batch.readUInt32BE(At.checksum)) throw new Error('its checksum is wrong');
      // Compaction can leave a header with no records.
      if (!isHidden(batch) && batch.readInt32BE(At.count) > 0) {
        const codec = batch.readInt16BE(At.attributes) & Attribute.codec;
        const body = (loadedCodec(codec) ?? (await loadCodec(codec)))(batch.subarray(At.records));
        readRecords(batch, body, from, records);
        size += body.length;
        if (codec !== 0) inflated.push(body);
      }
    } catch (error) {
      const place = `offset ${longAt(batch, 0)} of ${chunk.name}`;
      throw new KafkaFailure(`The batch at ${place} cannot be read: ${(error as Error).message}.`);
    }
    if (at < bytes.length && records.length < SLICE_RECORDS && size < SLICE_BYTES) continue;
    yield { records, nextOffset: offsetAfter(batch, 0) };
    // A waiting reader's variables would keep them alive.
    records.length = size = 0;
    inflated.splice(0).forEach(freeUnshared);
    await ownTurn();
  }
}
