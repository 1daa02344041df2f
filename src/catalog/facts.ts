import { matchAll, type Query } from '../elastic/dsl.js';
import type { Target } from '../elastic/search.js';
import { tailsOfReplicas, tailsSince, type Epoch } from './epoch.js';
import type { Column, Table } from './table.js';

/** The documents that a check looks at. */
export interface Scope {
  readonly target: Target;
  readonly query: Query;
  readonly table: Table;
  readonly epoch: Epoch;
  readonly pageSize: number;
}

/** A question about columns that the cluster can settle, for the whole table or for the documents written since. */
export interface Check<Fact> {
  readonly name: string;
  /** One fact for each column. */
  examine(scope: Scope, columns: readonly Column[]): Promise<Fact[]>;
  /** The fact about two sets of documents together. They may overlap. */
  merge(a: Fact, b: Fact): Fact;
}

interface Entry<Fact> {
  readonly epoch: Epoch;
  readonly signature: string;
  readonly fact: Promise<Fact>;
  /** False until the first, whole-table examination has ended. */
  isSettled: boolean;
}

/** A table this small is examined afresh, which also notices what deletions have made untrue. */
const SMALL_TABLE = 10_000;

/** What has been proved about one table's columns. Statements share the examinations, so none cancels them. */
export class Facts {
  readonly #entries = new Map<string, Entry<unknown>>();

  /** Facts that hold for all documents of the epoch. */
  learn<Fact>(check: Check<Fact>, columns: readonly Column[], whole: Omit<Scope, 'query'>): Promise<Fact[]> {
    const { epoch } = whole;
    const outdated = new Map<Epoch | undefined, Column[]>();
    for (const column of columns) {
      const since = this.#entry(check, column)?.epoch;
      if (since !== epoch) outdated.set(since, [...(outdated.get(since) ?? []), column]);
    }
    for (const [since, group] of outdated) {
      const earlier = group.map((column) => this.#entry(check, column));
      const tails = since && epoch.documents > SMALL_TABLE ? tailsSince(since, epoch, whole.table) : undefined;
      const parts = [
        tails ? Promise.all(earlier.map((entry) => entry!.fact)) : check.examine({ ...whole, query: matchAll }, group),
        ...(tails ?? tailsOfReplicas(epoch, whole.table)).map(({ shard, query }) =>
          check.examine({ ...whole, target: { ...whole.target, shard }, query }, group),
        ),
      ];
      const examined = Promise.all(parts);
      group.forEach((column, i) => {
        const fact = examined.then((lists) => lists.map((list) => list[i] as Fact).reduce((a, b) => check.merge(a, b)));
        const isSettled = tails !== undefined && earlier[i]!.isSettled;
        this.#store(keyOf(check, column), { epoch, signature: column.signature, fact, isSettled });
      });
    }
    return Promise.all(columns.map((column) => this.#entry(check, column)!.fact));
  }

  /** Whether `learn` would have only recent writes left to examine. */
  isSettled(check: Check<unknown>, column: Column): boolean {
    return this.#entry(check, column)?.isSettled ?? false;
  }

  #entry<Fact>(check: Check<Fact>, column: Column): Entry<Fact> | undefined {
    const entry = this.#entries.get(keyOf(check, column)) as Entry<Fact> | undefined;
    return entry?.signature === column.signature ? entry : undefined;
  }

  #store(key: string, entry: Entry<unknown>): void {
    this.#entries.set(key, entry);
    entry.fact.then(
      () => (entry.isSettled = true),
      () => this.#entries.get(key) === entry && this.#entries.delete(key),
    );
  }
}

function keyOf(check: Check<unknown>, column: Column): string {
  return `${check.name} ${column.path}`;
}
