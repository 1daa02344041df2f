import { scanSync } from 'libpg-query';
import { PUBLIC_SCHEMA } from './names.js';
import './parser.js';
import { quoteIdentifier } from './quote.js';

/** The scanner's kinds of word that need no quotes: one that is no keyword, and an unreserved keyword. */
const PLAIN_WORD_KINDS = [0, 1];

/** Grafana finds a schema on the path only if it is quoted exactly where `quote_ident` would quote it. */
export function searchPathFor(schema: string): string {
  if (schema === PUBLIC_SCHEMA) return schema;
  const isPlain =
    /^[a-z_][a-z\d_]*$/.test(schema) && PLAIN_WORD_KINDS.includes(scanSync(schema).tokens[0]!.keywordKind);
  return `${isPlain ? schema : quoteIdentifier(schema)}, ${PUBLIC_SCHEMA}`;
}

/** The schemas in a value of `search_path`, which PostgreSQL has checked. */
export function schemasOnPath(searchPath: string, user: string): string[] {
  return Array.from(searchPath.matchAll(/"((?:[^"]|"")*)"|[^\s,]+/g), ([word, quoted]) => {
    const schema = quoted?.replaceAll('""', '"') ?? word.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
    return schema === '$user' ? user : schema;
  });
}
