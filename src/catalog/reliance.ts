import { isDeepStrictEqual } from 'node:util';
import { matchAll, matchNone, type Query } from '../elastic/dsl.js';
import type { Target } from '../elastic/search.js';
import { BACKGROUND_AUDIT_LIMIT } from './audits.js';
import { coverageOf, isWhole, MAX_WITNESS_LENGTH, type Claim, type Coverage } from './coverage.js';
import type { Epoch } from './epoch.js';
import type { Check } from './facts.js';
import type { LiveTable } from './live-table.js';
import type { Column, Table } from './table.js';

/** What a plan took for true is no longer so, and the statement must be planned again. */
export class StalePlanError extends Error {
  constructor(table: string, cause: string) {
    super(`table "${table}" changed while it was being read: ${cause}`);
  }
}

interface Premise {
  readonly check: Check<unknown>;
  readonly column: Column;
  stillHolds(): Promise<boolean>;
}

/** A long read names the indices, and so relies on which they are and on their being shown whole. */
function membersOf({ indices, showsIndicesWhole }: Table): string {
  return [showsIndicesWhole, ...indices.map(({ uuid }) => uuid)].join();
}

/**
 * One statement's use of one table. It plans on what was last known, and notes each fact that it leans on. Once the
 * cluster has answered, `confirm` shows that those facts held for the documents that the answer came from.
 */
export class Reliance {
  readonly table: Table;
  readonly #epoch: Epoch;
  readonly #columns = new Set<Column>();
  readonly #proven = new Set<Column>();
  #quietEpoch: Epoch | undefined;
  readonly #premises: Premise[] = [];

  /**
   * `wantsAllColumns`: the statement has a star, so a new field would change its answer. `mayBeQuiet`: writes have not
   * already spoilt earlier tries.
   */
  constructor(
    readonly live: LiveTable,
    /** For the statement's own requests, which end with it. */
    readonly target: Target,
    private readonly wantsAllColumns: boolean,
    private readonly mayBeQuiet: boolean,
  ) {
    this.table = live.table;
    this.#epoch = live.epoch;
  }

  /** About how many rows the table has. */
  get documents(): number {
    return this.#epoch.documents;
  }

  /** The statement reads these columns. */
  async use(columns: readonly Column[]): Promise<void> {
    for (const column of columns) this.#columns.add(column);
    await this.#checkTypes(columns, false);
  }

  /** The cluster will filter, sort or group by this column, so no scan would notice an array in it. */
  async proveType({ name }: Column): Promise<void> {
    // A variant has the type of the column that it is part of.
    const column = this.table.columnsByName.get(name)!;
    if (this.#proven.has(column)) return;
    this.#proven.add(column);
    await this.#checkTypes([column], true);
  }

  /** A fact for weighing plans, which may be out of date without harm. */
  async estimate<Fact>(check: Check<Fact>, column: Column): Promise<Fact> {
    const [fact] = await this.live.learn(check, [column]);
    return fact as Fact;
  }

  /** Whether a fact passes a test. If so, it must pass again at `confirm`. A slow one fails until it is settled. */
  async holds<Fact>(
    check: Check<Fact>,
    column: Column,
    test: (fact: Fact) => boolean,
    isSlow = false,
  ): Promise<boolean> {
    const stillHolds = async (): Promise<boolean> =>
      (!isSlow || this.live.isSettled(check, column)) && test(await this.estimate(check, column));
    if (!(await stillHolds())) return false;
    this.#premises.push({ check, column, stillHolds });
    return true;
  }

  /** The documents of which the index may not hold what is claimed. Many stay in doubt until the background has read them. */
  async doubted(column: Column, claim: Claim): Promise<Query> {
    // This one serves all lengths, but seldom has a witness.
    const widest = { ...claim, length: claim.length === undefined ? undefined : column.copy!.ignoreAbove };
    const thorough = coverageOf(widest, BACKGROUND_AUDIT_LIMIT);
    const isCleared = (): Promise<boolean> => this.holds(thorough, column, isWhole, true);
    // Of a larger table it may have seen only a sample, which must not overrule the quick check.
    if (this.documents <= BACKGROUND_AUDIT_LIMIT && (await isCleared())) return matchNone;
    const quick = coverageOf((claim.length ?? 0) > MAX_WITNESS_LENGTH ? widest : claim);
    const found = await this.estimate(quick, column);
    if (!isWhole(found) && !found.isBroken) {
      if (await isCleared()) return matchNone;
      this.live.learnLater(thorough, column);
    }
    const isNoWider = (now: Coverage): boolean => isWhole(now) || isDeepStrictEqual(now.doubted, found.doubted);
    return found.doubted !== matchAll && (await this.holds(quick, column, isNoWider)) ? found.doubted : matchAll;
  }

  /** For a plan whose requests must all see the same documents. If true, that is checked at `confirm`. */
  async assumeUnchanged(): Promise<boolean> {
    if (!this.mayBeQuiet) return false;
    await this.live.refresh(false);
    this.#quietEpoch ??= this.live.epoch;
    return true;
  }

  /**
   * Whether no new document can spoil the plan unseen, if these columns are read from the sources: it is either indexed
   * as the others are, or returned with an array that the scan notices. Then `confirm` need not wait for the answer.
   */
  isSelfEvident(read: readonly (Column | undefined)[]): boolean {
    return (
      !this.#quietEpoch &&
      this.#premises.every(({ check, column }) => check.holdsOfNewDocuments?.(column)) &&
      [...this.#proven].every((column) => read.includes(column))
    );
  }

  /** Throws a StalePlanError unless everything relied on is still true. */
  async confirm(): Promise<void> {
    const { live, table } = this;
    await live.refresh(this.wantsAllColumns);
    if (live.epoch === this.#epoch && live.table === table) return;
    if (live.epoch !== (this.#quietEpoch ?? live.epoch)) throw new StalePlanError(table.name, 'it was written to');
    if (!live.exists) throw new StalePlanError(table.name, 'it is gone');
    if (membersOf(live.table) !== membersOf(table)) throw new StalePlanError(table.name, 'it has other indices');
    await Promise.all([this.#checkTypes([...this.#columns], false), this.#checkTypes([...this.#proven], true)]);
    if (this.wantsAllColumns && live.table.version !== table.version)
      throw new StalePlanError(table.name, 'its columns changed');
    const results = await Promise.all(this.#premises.map((premise) => premise.stillHolds()));
    const broken = this.#premises.find((_, i) => !results[i]);
    if (broken) throw new StalePlanError(table.name, `new values of field "${broken.column.path}" need another plan`);
  }

  async #checkTypes(columns: readonly Column[], needsProof: boolean): Promise<void> {
    await this.live.settleTypes(new Set(columns.map(({ path }) => path)), needsProof);
    if (this.live.table === this.table) return;
    for (const column of columns) {
      const now = this.live.table.columnsByName.get(column.name);
      if (
        now?.signature !== column.signature ||
        now.fields.size !== column.fields.size ||
        now.isArray !== column.isArray
      ) {
        throw new StalePlanError(this.table.name, `field "${column.path}" has another type or mapping`);
      }
    }
  }
}
