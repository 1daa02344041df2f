import { LRUCache } from 'lru-cache';
import { SqlError, SqlState } from '../sql/error.js';
import { LONG_SCRIPT, parseLongScript } from '../sql/long-scripts.js';
import { parseScript, type PlacedStatement } from '../sql/parser.js';

/** A tree takes some thirty bytes for each character of its text. */
const CACHED_CHARACTERS = 512 * 1024;
const ENTRY_OVERHEAD = 32;

type Statements = readonly PlacedStatement[];

/** Lends the signal that stops the running statement, and waits for the work no longer than that. */
type Patiently = (work: (signal: AbortSignal) => Promise<Statements>) => Promise<Statements>;

export type Parser = (script: string, patiently: Patiently) => Statements | Promise<Statements>;

/** Parses scripts, and remembers the recent ones, since clients repeat themselves. */
export function cachingParser(maxLength: number): Parser {
  const cache = new LRUCache<string, Statements>({
    maxSize: CACHED_CHARACTERS,
    maxEntrySize: CACHED_CHARACTERS / 8,
    sizeCalculation: (_, script) => script.length + ENTRY_OVERHEAD,
    memoMethod: (script) => parseScript(script),
  });
  return (script, patiently) => {
    if (script.length <= maxLength)
      return script.length < LONG_SCRIPT ? cache.memo(script) : patiently((signal) => parseLongScript(script, signal));
    throw new SqlError(SqlState.programLimitExceeded, `a query cannot be longer than ${maxLength} characters`, {
      hint: 'Pass long values and lists as parameters.',
    });
  };
}
