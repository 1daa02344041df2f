/** A clause of the Query DSL. */
export type Query = Readonly<Record<string, unknown>>;

export const matchAll: Query = { match_all: {} };
export const matchNone: Query = { match_none: {} };

export function allOf(queries: readonly Query[]): Query {
  if (queries.includes(matchNone)) return matchNone;
  const filter = queries.filter((query) => query !== matchAll);
  return filter.length > 1 ? { bool: { filter } } : (filter[0] ?? matchAll);
}

export function anyOf(queries: readonly Query[]): Query {
  if (queries.includes(matchAll)) return matchAll;
  const should = queries.filter((query) => query !== matchNone);
  return should.length > 1 ? { bool: { should, minimum_should_match: 1 } } : (should[0] ?? matchNone);
}

export function not(query: Query): Query {
  if (query === matchAll) return matchNone;
  return query === matchNone ? matchAll : { bool: { must_not: query } };
}

export function exists(field: string): Query {
  return { exists: { field } };
}

/** The leaf clauses, which the cluster limits. */
export function countClauses(query: Query): number {
  if (!query.bool) return 1;
  const children = Object.values(query.bool).flat() as unknown[];
  return children.reduce<number>(
    (sum, child) => sum + (child && typeof child === 'object' ? countClauses(child as Query) : 0),
    0,
  );
}
