import type { Completion, RowBatch, RowStream } from '../sql/result.js';
import { rowOffsets } from '../wire/data-rows.js';

export function isRows(item: RowBatch | Completion): item is RowBatch {
  return 'bytes' in item;
}

/** The rows of `batches` from `offset` on, and at most `limit` of them. */
export function streamOf(
  batches: AsyncIterator<RowBatch> | Iterator<RowBatch>,
  { offset = 0, limit = Infinity, tag = '' } = {},
): RowStream {
  let [skipped, sent] = [0, 0];
  const close = (): void => void Promise.resolve(batches.return?.()).catch(() => {});
  return {
    close,
    async next() {
      while (sent < limit) {
        const { done, value: batch } = await batches.next();
        if (done) break;
        const from = Math.min(batch.count, offset - skipped);
        const count = Math.min(batch.count - from, limit - sent);
        skipped += from;
        sent += count;
        if (count === 0) continue;
        if (count === batch.count) return batch;
        const offsets = rowOffsets(batch);
        return { bytes: batch.bytes.subarray(offsets[from], offsets[from + count]), count };
      }
      close();
      return { tag: tag || `SELECT ${sent}`, settingChanges: [] };
    },
  };
}

/** Reads a stream to its end. */
export async function* batchesOf(stream: RowStream): AsyncGenerator<RowBatch> {
  try {
    for (let item = await stream.next(); isRows(item); item = await stream.next()) yield item;
  } finally {
    stream.close();
  }
}
