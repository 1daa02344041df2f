import { LRUCache } from 'lru-cache';
import type { Reliance } from '../catalog/reliance.js';
import type { Table } from '../catalog/table.js';
import { readGroups } from '../elastic/groups/read.js';
import { readHits } from '../elastic/hits.js';
import type { Target } from '../elastic/search.js';
import type { GroupSource, HitSource, Source, SourceColumn } from '../planner/plan.js';
import { blameSearches } from '../planner/search/blame.js';
import { UnexpectedArrayError, type HitColumn, type HitLayout, type ZoneOffsets } from '../rows/contract.js';
import { createHitEncoder } from '../rows/hit-encoder.js';
import { sortedRuns } from '../rows/presort.js';
import { createValueEncoder } from '../rows/value-encoder.js';
import { splitByWindow, type WindowStreams } from '../rows/window-columns.js';
import type { Format, RowBatch } from '../sql/result.js';
import { ArrayFoundError } from './failures.js';

/** What reading one source took, for EXPLAIN ANALYZE. */
export interface Usage {
  requests: number;
  bytes: number;
  rows: number;
  milliseconds: number;
}

/** Named by its path, which a query's aliases cannot change. */
export function hitColumn({ name, column, type, isArray }: SourceColumn, format: Format): HitColumn {
  return { name: column?.path ?? name, type, isArray, format };
}

type Encoder = ReturnType<typeof createHitEncoder>;

const MAX_ENCODERS_PER_TABLE = 16;
const encoders = new WeakMap<Table, LRUCache<string, { zone?: ZoneOffsets; encode: Encoder }>>();

/** An encoder learns how the documents spell their keys, which would take a lookup a tenth of its time. */
function encoderFor(
  { table: { table }, search }: HitSource,
  layout: HitLayout,
  zone: ZoneOffsets | undefined,
): Encoder {
  const cache = encoders.get(table) ?? new LRUCache({ max: MAX_ENCODERS_PER_TABLE });
  encoders.set(table, cache);
  const packedFields = search.packing?.fields;
  const key = JSON.stringify([layout.framing, layout.columns, search.fetch, packedFields]);
  const known = cache.get(key);
  if (known && known.zone === zone) return known.encode;
  const encode = createHitEncoder({ ...layout, packedFields }, zone);
  cache.set(key, { zone, encode });
  return encode;
}

/** Reads the sources of one statement, and sees to it that no row leaves before its plan is confirmed. */
export class SourceReader {
  readonly usage = new Map<Source, Usage>();
  readonly #confirmations = new Map<Reliance, Promise<void>>();
  readonly #windows = new Map<HitSource, WindowStreams>();

  async *hits(source: HitSource, layout: HitLayout, zone?: ZoneOffsets): AsyncGenerator<RowBatch> {
    const { target, note } = this.#track(source);
    const { origins, columns, search } = source;
    const fromSource = typeof origins === 'function' ? [] : columns.filter((_, i) => origins[i]!.kind === 'source');
    const isSortedByField = search.sort?.some((key) => !('_score' in key));
    const isLookupOrSearch = fromSource.length > 0 || Boolean(source.trials?.length);
    const confirmsEarly =
      !isSortedByField && isLookupOrSearch && source.table.isSelfEvident(fromSource.map(({ column }) => column));
    if (confirmsEarly) this.#confirm(source.table);
    let isUnconfirmed = !confirmsEarly;
    try {
      for await (const batch of readHits(target, source.search, encoderFor(source, layout, zone))) {
        if (isUnconfirmed) this.#confirm(source.table);
        isUnconfirmed = false;
        note(batch.count);
        yield batch;
      }
    } catch (error) {
      await blameSearches(error, target, source.trials);
      if (!(error instanceof UnexpectedArrayError)) throw error;
      const { table, live } = source.table;
      const path = error.column;
      await live.refresh(false);
      live.markArray(path);
      throw new ArrayFoundError(table.name, path);
    }
    if (isUnconfirmed) this.#confirm(source.table);
    note(0);
  }

  /** Tuples of binary COPY. */
  async *tuples(source: Source): AsyncGenerator<Buffer> {
    if (source.kind === 'external') return yield* source.read.tuples();
    if (source.kind === 'groups') return yield* this.#groups(source);
    // The engine takes a buffer over, and the planner may still read this one.
    if (source.kind === 'held') return yield Buffer.from(source.tuples);
    if (source.kind === 'windowed') return yield* this.#windowStreams(source.input).finished;
    if (source.window) return yield* this.#windowStreams(source).unfinished;
    if (!source.presort) return yield* this.#hitTuples(source);
    for await (const { chunks } of sortedRuns(this.#hitTuples(source), source.presort)) yield* chunks;
  }

  /** Resolves once what these tables' plans took for true is known to hold for all that has been read. */
  async confirmed(tables: Iterable<Reliance>): Promise<void> {
    for (const table of tables) if (!this.#confirmations.has(table)) this.#confirm(table);
    await Promise.all(this.#confirmations.values());
  }

  #windowStreams(source: HitSource): WindowStreams {
    const streams = this.#windows.get(source) ?? splitByWindow(this.#hitTuples(source), source.window!);
    this.#windows.set(source, streams);
    return streams;
  }

  async *#hitTuples(source: HitSource): AsyncGenerator<Buffer> {
    const columns = source.columns.map((column) => hitColumn(column, 'binary'));
    for await (const { bytes } of this.hits(source, { framing: 'copy', columns, origins: source.origins })) yield bytes;
  }

  async *#groups(source: GroupSource): AsyncGenerator<Buffer> {
    const { target, note } = this.#track(source);
    const encode = createValueEncoder(source.columns);
    try {
      // Each page is a search of its own, and may see newer documents.
      for await (const groups of readGroups(target, source.search)) {
        this.#confirm(source.table);
        note(groups.length);
        if (groups.length > 0) yield encode(groups.map(source.toRow));
      }
    } catch (error) {
      await blameSearches(error, target, source.trials);
      throw error;
    }
  }

  /** Starts the check beside the work that is left. */
  #confirm(table: Reliance): void {
    const confirmation = Promise.all([this.#confirmations.get(table), table.confirm()]).then(() => {});
    confirmation.catch(() => {});
    this.#confirmations.set(table, confirmation);
  }

  #track(source: HitSource | GroupSource): { target: Target; note: (rows: number) => void } {
    const usage: Usage = { requests: 0, bytes: 0, rows: 0, milliseconds: 0 };
    const start = performance.now();
    this.usage.set(source, usage);
    const onReply = (bytes: number): void => {
      usage.requests++;
      usage.bytes += bytes;
    };
    const note = (rows: number): void => {
      usage.rows += rows;
      usage.milliseconds = performance.now() - start;
    };
    return { target: { ...source.table.target, onReply }, note };
  }
}
