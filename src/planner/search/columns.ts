import type { Column } from '../../catalog/table.js';
import type { ColumnType } from '../../sql/types.js';
import type { SearchRequest } from './calls.js';

/** Each call of a search function becomes a column of its table, which the rules move about as they do any other. */

export interface SearchColumn extends SearchRequest {
  /** The searched columns, as the table's reference names them. */
  readonly columns: readonly string[];
}

/** By name. */
export type SearchColumns = ReadonlyMap<string, SearchColumn>;

const TRUTH = 'pg_elastigres_search_';
const HIGHLIGHT = 'pg_elastigres_highlight_';

export function searchColumnName(request: SearchRequest, number: number): string {
  return (request.function === 'highlight' ? HIGHLIGHT : TRUTH) + number;
}

/** What the cluster calls a column. Only an alias can lead to different fields in different indices. */
export function fieldOf({ path, fields }: Column): string {
  const [target, ...others] = new Set([...fields.values()].map(({ spec }) => spec.path));
  return others.length === 0 ? target! : path;
}

export function searchColumnType(name: string | undefined): ColumnType | undefined {
  if (name?.startsWith(TRUTH)) return { type: 'bool', isArray: false };
  return name?.startsWith(HIGHLIGHT) ? { type: 'varchar', isArray: false } : undefined;
}
