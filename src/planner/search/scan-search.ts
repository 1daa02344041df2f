import { isDeepStrictEqual } from 'node:util';
import type { Column } from '../../catalog/table.js';
import { allOf, anyOf, type Query } from '../../elastic/dsl.js';
import type { Origin } from '../../rows/contract.js';
import type { Scoring } from '../filters/match.js';
import { misuse, type SearchFunction } from './calls.js';
import { fieldOf } from './columns.js';

export interface Predicate {
  readonly function: SearchFunction;
  readonly query: Query;
}

export interface Highlight {
  readonly column: Column;
  readonly options: Readonly<Record<string, unknown>>;
}

/** A request that holds one thing that the user wrote, and nothing of ours. */
export interface Trial {
  readonly function: SearchFunction;
  readonly body: object;
}

/** The cluster takes one encoder for the whole request, and one set of options for each field. */
function highlighting(highlights: readonly Highlight[]): object {
  const fields = new Map<string, object>();
  const { encoder } = highlights[0]!.options;
  for (const { column, options } of highlights) {
    const { encoder: own, ...rest } = options;
    if (own !== encoder || !isDeepStrictEqual(fields.get(fieldOf(column)) ?? rest, rest))
      throw misuse('highlight', 'can mark a column in only one way in a query, and all columns with one encoder');
    fields.set(fieldOf(column), rest);
  }
  return { encoder, fields: Object.fromEntries(fields) };
}

/** The searches of one scan, and how they enter its request. */
export class ScanSearch {
  /** Both by the name of their column. */
  readonly predicates = new Map<string, Predicate>();
  readonly highlights = new Map<string, Highlight>();
  /** The scan's filters that score, each with its scoring form. */
  readonly required = new Map<Query, Scoring>();
  /** Conditions that score, but remove no document from the scan. */
  readonly optional: Scoring[] = [];
  /** It has a search, if only one for NULL. */
  isSearched = false;

  get trials(): Trial[] {
    const predicates = [...this.predicates.values()];
    const query = anyOf(predicates.map((predicate) => predicate.query));
    const highlights = [...this.highlights.values()].map((highlight): Trial => ({
      function: 'highlight',
      body: { size: 1, query, highlight: highlighting([highlight]) },
    }));
    const body = { size: 0, track_total_hits: true };
    return [...predicates.map(({ query, ...rest }) => ({ ...rest, body: { ...body, query } })), ...highlights];
  }

  originOf(name: string): Origin | undefined {
    if (this.predicates.has(name)) return { kind: 'matched', name };
    const highlight = this.highlights.get(name);
    return highlight && { kind: 'highlight', name: fieldOf(highlight.column) };
  }

  /** The query for hits with these columns. A predicate among them is a named query, which each hit says if it met. */
  queryFor(filters: readonly Query[], names: readonly string[], isScored: boolean): Query {
    const query = isScored ? this.#scored(filters) : allOf(filters);
    const should = this.#read(names).map(([_name, filter]) => ({ bool: { filter: [filter], _name } }));
    return should.length > 0 ? { bool: { must: [query], should, minimum_should_match: 0 } } : query;
  }

  highlightFor(names: readonly string[]): object | undefined {
    const highlights = names.flatMap((name) => this.highlights.get(name) ?? []);
    if (highlights.length === 0) return undefined;
    if (!this.isSearched) throw misuse('highlight', 'marks what a search found, and its table has no search');
    // Left to itself, the cluster would also mark the terms of ordinary filters.
    const sought = [...this.required.values(), ...this.optional].flatMap(({ searches }) => searches);
    const query = anyOf([...new Set([...sought, ...this.#read(names).map(([, read]) => read)])]);
    return { ...highlighting(highlights), highlight_query: query };
  }

  #read(names: readonly string[]): [name: string, query: Query][] {
    return [...this.predicates].filter(([name]) => names.includes(name)).map(([name, { query }]) => [name, query]);
  }

  /** A row's score must not depend on which ordinary filters were pushed down. */
  #scored(filters: readonly Query[]): Query {
    const must = filters.filter((query) => this.required.has(query)).map((query) => this.required.get(query)!.query);
    const should = this.optional.map(({ query }) => query);
    const filter = filters.filter((query) => !this.required.has(query));
    if (must.length + should.length === 0) return { constant_score: { filter: allOf(filters) } };
    if (should.length > 0) return { bool: { must, filter: [allOf(filter)], should, minimum_should_match: 0 } };
    return must.length === 1 && filter.length === 0 ? must[0]! : { bool: { must, filter } };
  }
}
