import { readFileSync } from 'node:fs';

export interface Query {
  readonly name: string;
  readonly sql: string;
}

/** Reads a file in which a `-- name:` line precedes each query. */
export function readQueries(suite: string): Query[] {
  const text = readFileSync(new URL(`queries/${suite}.sql`, import.meta.url), 'utf8');
  return text
    .split(/^-- name: /m)
    .slice(1)
    .map((part) => {
      const [name = '', ...lines] = part.split('\n');
      return { name: name.trim(), sql: lines.join('\n').trim().replace(/;$/, '') };
    });
}
