import type { FileSystem } from '../../hdfs/contract.js';
import { contentOf, storedBytes } from '../content.js';
import type { RowFormat } from '../contract.js';
import { feed, RecordReader } from '../rows/records.js';
import type { Shipper } from '../shipper.js';
import type { Part } from './protocol.js';

type RowTaker = Pick<Shipper, 'open' | 'skipTo' | 'add' | 'flush'>;

/** Gives a part's rows the offsets that a reader of the whole file would, and returns how many lines it has. */
export async function shipPart(shipper: RowTaker, files: FileSystem, format: RowFormat, part: Part): Promise<number> {
  const { file, start, end } = part;
  // The row that holds the byte before the start belongs to an earlier part.
  const base = Math.max(0, start - 1);
  const skipped = start === 0 ? 0 : 1;
  const limit = end === file.length ? Infinity : end;
  const reader = new RecordReader(format, file.path);
  let lines = 0;
  shipper.open(file);
  if (start > 0) await shipper.skipTo(start, contentOf(files, file));
  for await (const _ of feed(reader, start === 0 ? contentOf(files, file) : storedBytes(files, file, base))) {
    while (reader.next()) {
      const offset = base + reader.offset;
      if (offset >= limit) return lines;
      lines = reader.line - skipped;
      if (lines > 0 && shipper.add(reader.bytes, reader.start, reader.end, offset, lines)) await shipper.flush();
    }
  }
  return lines;
}
