import { LRUCache } from 'lru-cache';
import { SqlError, SqlState } from '../sql/error.js';
import { LONG_SCRIPT, parseLongScript } from '../sql/long-scripts.js';
import { parseScript, type PlacedStatement } from '../sql/parser.js';
import { ScriptShape, shapeKey } from './script-shape.js';

/** A tree takes some thirty bytes for each character of its text. */
const CACHED_CHARACTERS = 512 * 1024;
const ENTRY_OVERHEAD = 32;

type Statements = readonly PlacedStatement[];

/** Lends the signal that stops the running statement, and waits for the work no longer than that. */
type Patiently = (work: (signal: AbortSignal) => Promise<Statements>) => Promise<Statements>;

export type Parser = (script: string, patiently: Patiently) => Statements | Promise<Statements>;

/** Parses scripts, and remembers the recent ones, since clients repeat themselves but for a key or a time. */
export function cachingParser(maxLength: number): Parser {
  const shapes = new LRUCache<string, ScriptShape>({
    maxSize: CACHED_CHARACTERS,
    maxEntrySize: CACHED_CHARACTERS / 8,
    sizeCalculation: (_, key) => key.length + ENTRY_OVERHEAD,
  });
  const parseShort = (script: string): Statements => {
    const key = shapeKey(script);
    const known = shapes.get(key)?.statementsOf(script);
    if (known) return known;
    const statements = parseScript(script);
    shapes.set(key, new ScriptShape(script, statements));
    return statements;
  };
  return (script, patiently) => {
    if (script.length <= maxLength) {
      return script.length < LONG_SCRIPT ? parseShort(script) : patiently((signal) => parseLongScript(script, signal));
    }
    throw new SqlError(SqlState.programLimitExceeded, `a query cannot be longer than ${maxLength} characters`, {
      hint: 'Pass long values and lists as parameters.',
    });
  };
}
