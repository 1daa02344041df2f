import { hasSqlDetails, loadModule, parseSync, type Node } from 'libpg-query';
import { SqlError, SqlState } from './error.js';

await loadModule();

export interface Statement {
  readonly text: string;
  /** Its locations count bytes of UTF-8 from the start of `text`. Shared: copy it before changing it. */
  readonly tree: Node;
}

export interface PlacedStatement extends Statement {
  /** How many characters of the script precede `text`; error positions shift by it. */
  readonly offset: number;
}

function parse(sql: string): { tree: Node; start: number; length: number }[] {
  if (sql.trim() === '') return [];
  try {
    return (parseSync(sql).stmts ?? []).flatMap(({ stmt, stmt_location = 0, stmt_len = 0 }) =>
      stmt ? [{ tree: stmt, start: stmt_location, length: stmt_len }] : [],
    );
  } catch (error) {
    if (hasSqlDetails(error) && error.sqlDetails) {
      throw new SqlError(SqlState.syntaxError, error.message, { position: error.sqlDetails.cursorPosition + 1 });
    }
    throw new SqlError(SqlState.statementTooComplex, 'the statement is too large or nested too deeply to parse');
  }
}

/** Splits a script into its statements. */
export function parseScript(script: string): PlacedStatement[] {
  const parts = parse(script);
  const [only] = parts;
  if (only && parts.length === 1) return [{ text: script, tree: only.tree, offset: 0 }];
  const bytes = Buffer.from(script);
  let offset = 0;
  let counted = 0;
  return parts.map(({ start, length }) => {
    offset += countCharacters(bytes.toString('utf8', counted, start));
    counted = start;
    return { ...parseStatement(bytes.toString('utf8', start, length ? start + length : undefined)), offset };
  });
}

/** Parses text that is known to hold one statement. */
export function parseStatement(text: string): Statement {
  const [first, ...rest] = parse(text);
  if (!first || rest.length > 0) throw new SqlError(SqlState.syntaxError, 'expected exactly one statement');
  return { text, tree: first.tree };
}

/** Counts as PostgreSQL's error positions do: by code point. */
export function countCharacters(text: string): number {
  return text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0);
}
