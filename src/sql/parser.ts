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

/** Levels of the tree, of which an operator takes two. Code that walks a tree may recurse this deep. */
const MAX_DEPTH = 2000;

/** libpg-query drops the SQLSTATE, so the errors that are not 42601 are known by their wording. */
const GRAMMAR_ERRORS: readonly (readonly [RegExp, string])[] = [
  [/^stack depth limit exceeded|^memory exhausted/, SqlState.statementTooComplex],
  [/^syntax error|^unterminated|^trailing junk|^LIMIT #,#/, SqlState.syntaxError],
  [/^invalid byte sequence/, SqlState.characterNotInRepertoire],
  [/^invalid Unicode escape$/, SqlState.invalidEscapeSequence],
  [/^precision for type float|^unrecognized JSON encoding/, SqlState.invalidParameterValue],
  [/^frame (start|end)/, SqlState.windowingError],
  [/^role name ".*" is reserved|cannot be used as a role name/, SqlState.reservedName],
  [
    /not (yet )?(implemented|supported)|no longer supported|^current database cannot be changed|^only string constants are supported/,
    SqlState.featureNotSupported,
  ],
];

function tooComplex(): SqlError {
  return new SqlError(SqlState.statementTooComplex, 'the statement is too large or nested too deeply to parse');
}

function grammarError(error: unknown): SqlError {
  if (!hasSqlDetails(error) || !error.sqlDetails) return tooComplex();
  const { message, cursorPosition, functionName } = error.sqlDetails;
  const code = GRAMMAR_ERRORS.find(([wording]) => wording.test(message))?.[1] ?? SqlState.syntaxError;
  if (code === SqlState.statementTooComplex) return tooComplex();
  // The first character and no position at all are both given as 0, and only the scanner can fail that early.
  const hasPosition = cursorPosition > 0 || functionName === 'scanner_yyerror';
  return new SqlError(code, message, hasPosition ? { position: cursorPosition + 1 } : {});
}

function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => isDeeperThan(child, depth - 1));
}

function parse(sql: string): { tree: Node; start: number; length: number }[] {
  if (sql.trim() === '') return [];
  try {
    const { stmts = [] } = parseSync(sql);
    // No character makes more than two levels.
    if (2 * sql.length > MAX_DEPTH && isDeeperThan(stmts, MAX_DEPTH)) throw tooComplex();
    return stmts.flatMap(({ stmt, stmt_location = 0, stmt_len = 0 }) =>
      stmt ? [{ tree: stmt, start: stmt_location, length: stmt_len }] : [],
    );
  } catch (error) {
    throw grammarError(error);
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

/** The error position of a location in a statement's tree. */
export function positionAt(text: string, location: number): number {
  return countCharacters(Buffer.from(text).toString('utf8', 0, location)) + 1;
}

/** Counts as PostgreSQL's error positions do: by code point. */
export function countCharacters(text: string): number {
  return text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0);
}
