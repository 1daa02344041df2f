import { allOf, countClauses, matchAll, type Query } from '../elastic/dsl.js';
import { MAX_CLAUSES } from './filters/match.js';
import type { Scan } from './scan.js';

/** Adds a filter that only saves reading, unless the request would have too many clauses. Says whether it now holds. */
export function narrowTo(scan: Scan, query: Query): boolean {
  if (query === matchAll) return true;
  if (countClauses(allOf([scan.query, query])) > MAX_CLAUSES) return false;
  scan.filters.push(query);
  return true;
}
