import type { FileHandle } from 'node:fs/promises';
import { describeSize, type Budget } from '../bytes/budget.js';
import { openNameless } from '../bytes/nameless-file.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { RowBatch } from '../sql/result.js';
import { requireSpoolRoom } from '../sql/spool-full.js';

/** Rows with their place in a result, counted from 0. */
export interface PlacedBatch extends RowBatch {
  readonly first: number;
}

export interface DiskBudget {
  readonly session: Budget;
  readonly server: Budget;
}

interface Extent {
  readonly first: number;
  readonly count: number;
  readonly offset: number;
  readonly length: number;
}

function diskFailure(error: unknown): never {
  const cause = error instanceof Error ? error.message : String(error);
  throw new SqlError(SqlState.systemError, `could not keep the rows of a scrollable cursor on disk: ${cause}`);
}

/** The rows that a scrollable cursor has passed. */
export class RowFile {
  private file: Promise<FileHandle> | undefined;
  private readonly extents: Extent[] = [];
  private size = 0;

  constructor(private readonly budget: DiskBudget) {}

  async append({ bytes, first, count }: PlacedBatch): Promise<void> {
    const { session, server } = this.budget;
    requireSpoolRoom(server, bytes.length);
    if (!session.hasRoomFor(bytes.length)) {
      throw new SqlError(
        SqlState.configurationLimitExceeded,
        `the scrollable cursors of a session cannot keep more than ${describeSize(session.limit)}`,
        { hint: 'Declare the cursor with NO SCROLL, or select fewer rows.' },
      );
    }
    this.extents.push({ first, count, offset: this.size, length: bytes.length });
    this.count(bytes.length);
    await (this.file ??= openNameless('cursor')).then((file) => file.appendFile(bytes)).catch(diskFailure);
  }

  /** The batch that holds a row that was appended. */
  async read(row: number): Promise<PlacedBatch> {
    const extent = this.extents.findLast(({ first }) => first <= row);
    if (!extent || !this.file) throw new Error(`row ${row} was never kept`);
    const { first, count, offset, length } = extent;
    const bytes = Buffer.allocUnsafe(length);
    const { bytesRead } = await this.file.then((file) => file.read(bytes, 0, length, offset)).catch(diskFailure);
    if (bytesRead !== length) diskFailure('the file is too short');
    return { bytes, first, count };
  }

  close(): void {
    this.count(-this.size);
    // A file that failed to open has been reported, and one that fails to close holds nothing of value.
    this.file?.then((file) => file.close()).catch(() => {});
    this.file = undefined;
  }

  private count(bytes: number): void {
    this.size += bytes;
    this.budget.session.used += bytes;
    this.budget.server.used += bytes;
  }
}
