import { LRUCache } from 'lru-cache';
import { SqlError, SqlState } from '../sql/error.js';
import { parseScript, type PlacedStatement } from '../sql/parser.js';

/** A tree takes some thirty bytes for each character of its text. */
const CACHED_CHARACTERS = 512 * 1024;
const ENTRY_OVERHEAD = 32;

/** Parses scripts, and remembers the recent ones, since clients repeat themselves. */
export function cachingParser(maxLength: number): (script: string) => readonly PlacedStatement[] {
  const cache = new LRUCache<string, readonly PlacedStatement[]>({
    maxSize: CACHED_CHARACTERS,
    maxEntrySize: CACHED_CHARACTERS / 8,
    sizeCalculation: (_, script) => script.length + ENTRY_OVERHEAD,
    memoMethod: (script) => parseScript(script),
  });
  return (script) => {
    if (script.length <= maxLength) return cache.memo(script);
    throw new SqlError(SqlState.programLimitExceeded, `a query cannot be longer than ${maxLength} characters`, {
      hint: 'Pass long values and lists as parameters.',
    });
  };
}
