import { scanSync, type ViewStmt } from 'libpg-query';
import { SqlError, SqlState } from './error.js';
import type { QualifiedName } from './names.js';
import { namesOf } from './nodes.js';
import { parseStatement } from './parser.js';
import { printSql } from './printer.js';
import { fingerprint } from './tree.js';

export interface View extends QualifiedName {
  readonly query: string;
  /** Names for the first of the query's columns. */
  readonly columnNames: readonly string[];
  /** The file and line that define it, unless it is temporary. */
  readonly origin?: string;
}

/** What a CREATE VIEW statement says, but for where the view belongs. */
export function readViewStatement(node: ViewStmt, text: string): Omit<View, 'schema'> {
  if (node.withCheckOption !== 'NO_CHECK_OPTION')
    throw new SqlError(SqlState.featureNotSupported, 'WITH CHECK OPTION is not supported, as views are read-only');
  const { end } = scanSync(text).tokens.find((token) => token.text.toLowerCase() === 'as')!;
  const written = Buffer.from(text).toString('utf8', end);
  // The parser wraps the query of a recursive view in a CTE.
  const isWhole = fingerprint(parseStatement(written).tree) === fingerprint(node.query);
  return {
    name: node.view!.relname!,
    query: isWhole ? written : printSql(node.query!),
    columnNames: namesOf(node.aliases),
  };
}
