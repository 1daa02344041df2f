import { allOf, matchAll, type Query } from '../elastic/dsl.js';
import type { Target } from '../elastic/search.js';
import { tailsOfReplicas, tailsSince, type Epoch } from './epoch.js';
import { inIndices, type Column, type Table } from './table.js';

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
  /** Whether no write can make a good fact bad while the mapping stays as it is. */
  holdsOfNewDocuments?(column: Column): boolean;
}

interface Entry<Fact> {
  readonly epoch: Epoch;
  readonly signature: string;
  /** The indices that did not map the column. */
  readonly strangers: readonly string[];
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
    const { epoch, table } = whole;
    const outdated: { since: Epoch | undefined; members: string | undefined; batch: Column[] }[] = [];
    for (const given of columns) {
      // A statement may ask with the column as it was before an index joined.
      const current = table.columnsByName.get(given.name);
      const column = current?.signature === given.signature ? current : given;
      const since = examinedOf(this.#entry(check, column), column);
      const members = column.group?.indices.join();
      const like = outdated.find((other) => other.since === since && other.members === members);
      if (like) like.batch.push(column);
      else if (since !== epoch) outdated.push({ since, members, batch: [column] });
    }
    for (const { since, batch } of outdated) {
      const { group } = batch[0]!;
      const within = group ? inIndices(table, group.indices) : matchAll;
      const earlier = batch.map((column) => this.#entry(check, column));
      const tails = since && epoch.documents > SMALL_TABLE ? tailsSince(since, epoch, table) : undefined;
      const parts = [
        tails ? Promise.all(earlier.map((entry) => entry!.fact)) : check.examine({ ...whole, query: within }, batch),
        ...(tails ?? tailsOfReplicas(epoch, table)).map(({ shard, query }) =>
          check.examine({ ...whole, target: { ...whole.target, shard }, query: allOf([query, within]) }, batch),
        ),
      ];
      const examined = Promise.all(parts);
      batch.forEach((column, i) => {
        const fact = examined.then((lists) => lists.map((list) => list[i] as Fact).reduce((a, b) => check.merge(a, b)));
        const isSettled = tails !== undefined && earlier[i]!.isSettled;
        const strangers = table.indices.flatMap(({ name }) => (column.fields.has(name) ? [] : name));
        this.#store(keyOf(check, column), { epoch, signature: column.signature, strangers, fact, isSettled });
      });
    }
    return Promise.all(columns.map((column) => this.#entry(check, column)!.fact));
  }

  /** Whether `learn` would have only recent writes left to examine. */
  isSettled(check: Check<unknown>, column: Column, epoch: Epoch): boolean {
    return this.#entry(check, column)?.isSettled === true && !this.isSpoilt(check, column, epoch);
  }

  /** Whether `learn` would start over after a write, as only statistics tell which documents are new. */
  isSpoilt(check: Check<unknown>, column: Column, epoch: Epoch): boolean {
    const since = this.#entry(check, column)?.epoch ?? epoch;
    return since !== epoch && (since.copies.length === 0 || epoch.copies.length === 0);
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

/** The documents that an entry speaks for: not those of an index that has mapped the column since. */
function examinedOf(entry: Entry<unknown> | undefined, { fields }: Column): Epoch | undefined {
  const mapped = entry?.strangers.filter((index) => fields.has(index));
  return entry && mapped?.length
    ? { ...entry.epoch, copies: entry.epoch.copies.filter(({ index }) => !mapped.includes(index)) }
    : entry?.epoch;
}

function keyOf(check: Check<unknown>, column: Column): string {
  return `${check.name} ${column.path} ${column.group?.key ?? ''}`;
}
