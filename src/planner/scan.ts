import type { Node, RangeVar } from 'libpg-query';
import { BACKGROUND_AUDIT_LIMIT, AUDIT_LIMIT, sourceValues } from '../catalog/audits.js';
import { isFaithful, type IndexedCopy } from '../catalog/indexed-copy.js';
import { bounds, hasGaps, hasSummaries } from '../catalog/probes.js';
import type { Reliance } from '../catalog/reliance.js';
import type { Column } from '../catalog/table.js';
import { allOf, matchAll, matchNone, type Query } from '../elastic/dsl.js';
import { count, type Target } from '../elastic/search.js';
import type { FieldAudit } from '../rows/hit-values.js';
import { asColumn } from '../sql/nodes.js';
import type { GroupSource, HitSource } from './plan.js';
import { columnsAs } from './schema.js';
import { ScanSearch, type Predicate } from './search/scan-search.js';

/** Below this, the error of scaling a number and back is far less than a half. */
export const MAX_SCALED = 2 ** 48;

function mayNeedAudit({ isArray, copy }: Column): boolean {
  return copy !== undefined && (isArray || copy.type === 'float' || copy.type === 'scaled_float');
}

/** One reference to a table, and what the rules have decided to ask the cluster for it. */
export class Scan {
  readonly range: string;
  readonly filters: Query[] = [];
  readonly notes: (() => string)[] = [];
  readonly search = new ScanSearch();
  sort?: object[];
  /** Probably matches the first rows of the sort, and certainly no others before them. */
  headStart?: Query;
  /** No more rows than this are read. */
  limit?: number;
  /** Set when the cluster aggregates in place of delivering rows. */
  groups?: Pick<GroupSource, 'columns' | 'search' | 'toRow' | 'rowEstimate'>;
  /** The rows that `groups` leaves out. */
  strays?: HitSource;
  #counted?: { filters: number; rows: number };

  constructor(
    readonly node: Node,
    reference: RangeVar,
    readonly table: Reliance,
    readonly columns = columnsAs(reference, table.table),
  ) {
    this.range = reference.alias!.aliasname!;
  }

  /** The same reference, with one of a column's variants in its place. */
  withVariant(variant: Column): Scan {
    const columns = new Map(
      Array.from(this.columns, ([name, column]) => [name, column.name === variant.name ? variant : column]),
    );
    return new Scan(this.node, { alias: { aliasname: this.range } }, this.table, columns);
  }

  get query(): Query {
    return allOf(this.filters);
  }

  get target(): Target {
    return this.table.target;
  }

  /** A table that fits one page is cheaper to read than to ask about first. */
  get isLarge(): boolean {
    return this.table.documents > this.table.live.pageSize();
  }

  columnOf(node: Node | undefined): Column | undefined {
    const reference = asColumn(node);
    return reference?.range === this.range && reference.name !== undefined
      ? this.columns.get(reference.name)
      : undefined;
  }

  predicateOf(node: Node | undefined): Predicate | undefined {
    const { range, name = '' } = asColumn(node) ?? {};
    return range === this.range ? this.search.predicates.get(name) : undefined;
  }

  /** About how many documents pass the filters, if that is known without asking. */
  get knownRows(): number | undefined {
    const { query } = this;
    if (query === matchAll || query === matchNone) return query === matchAll ? this.table.documents : 0;
    return this.#counted?.filters === this.filters.length ? this.#counted.rows : undefined;
  }

  async rows(): Promise<number> {
    this.#counted = { filters: this.filters.length, rows: this.knownRows ?? (await count(this.target, this.query)) };
    return this.#counted.rows;
  }

  /** Whether the index has a value for each row that shows one. */
  async isCovered(column: Column): Promise<boolean> {
    await this.table.proveType(column);
    return (await this.table.doubted(column, {})) === matchNone;
  }

  /** Whether an array lacks none of its keywords in the index, as it may once `ignore_above` has been raised. */
  async hasAllKeywords(column: Column, length?: number): Promise<boolean> {
    const claim = { length, isOfElements: true };
    return column.copy!.type !== 'keyword' || (await this.table.doubted(column, claim)) === matchNone;
  }

  /** The copy whose doc values stand one for one for a scalar column's values, but for a float's rounding. */
  async docValuesOf(column: Column): Promise<IndexedCopy | undefined> {
    const { copy } = column;
    return !column.isArray && copy?.hasDocValues && isFaithful(copy) && (await this.isCovered(column))
      ? copy
      : undefined;
  }

  /** The same, and no digit is lost to rounding. */
  async exactDocValuesOf(column: Column): Promise<IndexedCopy | undefined> {
    return (await this.keepsDigits(column)) ? this.docValuesOf(column) : undefined;
  }

  /** Whether each indexed value stands for one value of the source, though its type rounds. */
  async keepsDigits(column: Column): Promise<boolean> {
    const { type, scalingFactor } = column.copy ?? {};
    if (type === 'float') return this.sourcesPass(column, (audit) => audit.survivesFloat32);
    if (!scalingFactor) return type !== 'half_float';
    const decimals = Math.log10(scalingFactor);
    const fits = (audit: FieldAudit): boolean => audit.decimals <= decimals && !audit.hasNegativeZero;
    const limit = MAX_SCALED / scalingFactor;
    return Number.isInteger(decimals) && (await this.sourcesPass(column, fits)) && this.isWithin(column, -limit, limit);
  }

  /** A large table's sources are read in the background, and until then the answer is no. */
  async sourcesPass(column: Column, test: (audit: FieldAudit) => boolean): Promise<boolean> {
    const { table } = this;
    if (
      [...column.fields.values()].some(({ origin }) => origin.kind !== 'source') ||
      table.documents > BACKGROUND_AUDIT_LIMIT
    )
      return false;
    const isSlow = table.documents > AUDIT_LIMIT;
    // One pass serves all the columns that may come to need it.
    if (isSlow) table.live.learnLater(sourceValues, column, table.table.columns.filter(mayNeedAudit));
    return table.holds(sourceValues, column, test, isSlow);
  }

  /** Whether all of a column's values lie strictly between two numbers. */
  isWithin(column: Column, low: number, high: number): Promise<boolean> {
    return this.table.holds(bounds, column, ({ min, max }) => min > low && max < high);
  }

  /** Whether the size of a group may be more than its number of documents. */
  async hasSummaries(): Promise<boolean> {
    // It is a fact about the table, so any column will do to keep it under.
    const [column] = this.table.table.columns;
    return !column || !(await this.table.holds(hasSummaries, column, (found) => !found));
  }

  async mayHaveGaps(column: Column): Promise<boolean> {
    return !(await this.table.holds(hasGaps, column, (found) => !found));
  }
}
