import { splitPath, type Scalars } from './hit-paths.js';
import type { HitWalker } from './hit-walker.js';
import { decodeString } from './json-scanner.js';
import type { ValueSink, ValueSource } from './values.js';

/** As in PostgreSQL's `ts_headline`. */
const FRAGMENT_DELIMITER = ' ... ';

function stringsOf({ bytes }: HitWalker, scalars: Scalars): string[] {
  return Array.from({ length: scalars.count }, (_, i) => {
    if (scalars.count > 1) scalars.select(i);
    return decodeString(bytes, scalars.start, scalars.end);
  });
}

/** Whether the hit met a named query. */
export function createMatchedReader(walker: HitWalker, name: string): ValueSource {
  const names = walker.scalarsAt(['matched_queries']);
  return {
    count: () => 1,
    emit(_index: number, sink: ValueSink): boolean {
      sink.boolean(names.count > 0 && stringsOf(walker, names).includes(name));
      return true;
    },
  };
}

/** A field's highlighted fragments, as one text. */
export function createHighlightReader(walker: HitWalker, field: string): ValueSource {
  const fragments = walker.scalarsAt(['highlight', ...splitPath(field)]);
  return {
    count: () => Math.min(fragments.count, 1),
    emit(_index: number, sink: ValueSink): boolean {
      const text = stringsOf(walker, fragments).join(FRAGMENT_DELIMITER);
      sink.string(text.replaceAll('\0', '\ufffd'));
      return true;
    },
  };
}
