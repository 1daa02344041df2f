/** A query of `weblogs`, the same request in the Query DSL, and how its reply gives the query's rows. */
export interface SearchPair {
  readonly name: string;
  readonly sql: string;
  readonly values?: readonly string[];
  readonly request: object;
  readonly rowsOf: (reply: Reply) => unknown[][];
}

interface Hit {
  readonly _id: string;
  readonly _score: number;
  readonly _source: { readonly message: string };
  readonly highlight: { readonly message: string[] };
}

export interface Reply {
  readonly hits: { readonly total: { readonly value: number }; readonly hits: Hit[] };
  readonly aggregations: {
    readonly services: { readonly buckets: { key: string; doc_count: number; slow: { doc_count: number } }[] };
  };
}

function best(name: string, condition: string, query: object, size = 10, values?: string[]): SearchPair {
  return {
    name,
    sql: `SELECT _id, _score, message FROM weblogs WHERE ${condition} ORDER BY _score DESC LIMIT ${size}`,
    values,
    request: { query, size, track_total_hits: false, _source: ['message'] },
    rowsOf: ({ hits }) => hits.hits.map(({ _id, _score, _source }) => [_id, _score, _source.message]),
  };
}

const timeout = { match: { message: 'upstream timeout' } };
const slow = { match_phrase: { message: 'slow query' } };
const prefix = { match_phrase_prefix: { message: 'session exp' } };

export const searchPairs: readonly SearchPair[] = [
  best('match', "match(message, 'upstream timeout')", timeout),
  best('match-parameter', 'match(message, $1)', timeout, 10, ['upstream timeout']),
  best('match-thousand', "match(message, 'upstream timeout')", timeout, 1000),
  best('match-rare', "match(client, 'c777')", { match: { client: 'c777' } }),
  best('match-options', `match(message, 'cache mis', '{"operator": "and", "fuzziness": 1}')`, {
    match: { message: { query: 'cache mis', operator: 'and', fuzziness: 1 } },
  }),
  best('match-filtered', "match(message, 'upstream timeout') AND status = 503 AND NOT match(message, 'retry')", {
    bool: { must: timeout, filter: { term: { status: 503 } }, must_not: { match: { message: 'retry' } } },
  }),
  best('phrase', "match_phrase(message, 'slow query')", slow),
  best('multi-match', "multi_match('login expired', message, path)", {
    multi_match: { query: 'login expired', fields: ['message', 'path'] },
  }),
  best('query-string', "query_string('message:(reset AND retry) AND service:video')", {
    query_string: { query: 'message:(reset AND retry) AND service:video' },
  }),
  best('raw', `es_query('${JSON.stringify(prefix)}')`, prefix),
  {
    name: 'highlight',
    sql: "SELECT _id, highlight(message) FROM weblogs WHERE match(message, 'upstream timeout') ORDER BY _score DESC LIMIT 10",
    request: { query: timeout, track_total_hits: false, _source: false, highlight: { fields: { message: {} } } },
    rowsOf: ({ hits }) => hits.hits.map(({ _id, highlight }) => [_id, highlight.message.join(' ... ')]),
  },
  {
    name: 'count',
    sql: "SELECT count(*) FROM weblogs WHERE match(message, 'upstream timeout')",
    request: { query: timeout, size: 0, track_total_hits: true },
    rowsOf: ({ hits }) => [[hits.total.value]],
  },
  {
    name: 'facets',
    sql: `SELECT service, count(*), count(*) FILTER (WHERE match_phrase(message, 'slow query'))
      FROM weblogs WHERE match(message, 'upstream timeout') GROUP BY service ORDER BY service`,
    request: {
      query: timeout,
      size: 0,
      track_total_hits: false,
      aggs: {
        services: { terms: { field: 'service', size: 100, order: { _key: 'asc' } }, aggs: { slow: { filter: slow } } },
      },
    },
    rowsOf: ({ aggregations }) =>
      aggregations.services.buckets.map(({ key, doc_count, slow }) => [key, doc_count, slow.doc_count]),
  },
];
