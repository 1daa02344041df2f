import { SqlError, SqlState } from '../sql/error.js';
import type { RowBatch } from '../sql/result.js';
import { WIDENING } from '../sql/types.js';
import { isSpelled } from './ascii.js';
import type { HitColumn, HitLayout, Origin, ZoneOffsets } from './contract.js';
import { createFieldReader } from './field-reader.js';
import { fieldType } from './field-types.js';
import { HitWalker } from './hit-walker.js';
import { decodeString } from './json-scanner.js';
import { output } from './output.js';
import { PackedWalker } from './packed-walker.js';
import { RowWriter } from './row-writer.js';
import { createHighlightReader, createMatchedReader } from './search-readers.js';
import type { ValueSink, ValueSource } from './values.js';

const HIT_FIELD_TYPES = { _id: 'keyword', _index: 'keyword', _score: 'double', _source: 'object' } as const;

/**
 * Returns a function from a search reply to its rows, where `hitsStart` is the offset of the `[` of `hits.hits`.
 * With `isPadded`, hits that name no query are skipped. `zone` is the session's time zone, if that is not UTC.
 */
export function createHitEncoder(
  layout: HitLayout,
  zone?: ZoneOffsets,
): (reply: Buffer, hitsStart: number, isPadded?: boolean) => RowBatch & { skipped?: number } {
  const walker = layout.packedFields ? new PackedWalker(layout.packedFields) : new HitWalker();
  const writer = new RowWriter(output, layout.framing, layout.columns, zone);
  const sourcesOfHit = planSources(walker, layout);
  const writeRow = (): void => writer.write(sourcesOfHit());
  const names = walker.scalarsAt(['matched_queries']);
  return (reply, hitsStart, isPadded) => {
    let [hits, skipped] = [0, 0];
    const writeWanted = (): void => {
      if (names.count > 0) writeRow();
      else skipped++;
    };
    const bytes = output.collect(() => (hits = walker.walk(reply, hitsStart, isPadded ? writeWanted : writeRow)));
    return { bytes, count: hits - skipped, skipped };
  };
}

/** Returns a function that gives the columns' sources for the walker's current hit. */
function planSources(walker: HitWalker, { columns, origins }: HitLayout): () => readonly ValueSource[] {
  const plan = (list: readonly Origin[]): ValueSource[] =>
    columns.map((column, i) => createSource(walker, column, list[i]!));
  if (typeof origins !== 'function') {
    const sources = plan(origins);
    return () => sources;
  }

  const index = walker.scalarsAt(['_index']);
  const plans = new Map<string, readonly ValueSource[]>();
  let spelling = '';
  let current: readonly ValueSource[] = [];
  return () => {
    if (index.count === 0) throw new SqlError(SqlState.systemError, "a hit in the cluster's reply names no index");
    const { bytes } = walker;
    const { start, end } = index;
    if (isSpelled(spelling, bytes, start, end)) return current;
    const next = bytes.toString('latin1', start, end);
    if (!plans.has(next)) {
      plans.set(next, plan(origins(decodeString(bytes, start, end))));
      walker.walkHit();
    }
    spelling = next;
    return (current = plans.get(next)!);
  };
}

function createSource(walker: HitWalker, column: HitColumn, origin: Origin): ValueSource {
  switch (origin.kind) {
    case 'constant':
      if (origin.value !== null) checkFits(column, 'keyword');
      return new Constant(origin.value);
    case 'source':
    case 'docValue':
    case 'stored':
      checkFits(column, origin.field.type);
      return createFieldReader(walker, origin, origin.field.isDeclared);
    case 'matched':
      return createMatchedReader(walker, origin.name);
    case 'highlight':
      return createHighlightReader(walker, origin.name);
    default: {
      const field = { path: origin.kind, type: HIT_FIELD_TYPES[origin.kind], coerce: true, ignoreMalformed: true };
      checkFits(column, field.type);
      return createFieldReader(walker, { kind: 'hit', field });
    }
  }
}

function checkFits({ name, type }: HitColumn, mappingType: string): void {
  const { sqlType, family } = fieldType(mappingType);
  if (type === sqlType || type === 'varchar') return;
  if (family === 'integer' && WIDENING.indexOf(type) > WIDENING.indexOf(sqlType)) return;
  throw new SqlError(SqlState.datatypeMismatch, `column "${name}" of type ${type} cannot hold a ${mappingType} field`);
}

class Constant implements ValueSource {
  private readonly view: DataView | undefined;

  constructor(value: string | null) {
    this.view =
      value === null ? undefined : new DataView(new TextEncoder().encode(value.replaceAll('\0', '\ufffd')).buffer);
  }

  count(): number {
    return this.view ? 1 : 0;
  }

  emit(_index: number, sink: ValueSink): boolean {
    sink.utf8(this.view!, 0, this.view!.byteLength);
    return true;
  }
}
