import type { Node } from 'libpg-query';
import type { IndexedCopy } from '../../catalog/indexed-copy.js';
import { bounds } from '../../catalog/probes.js';
import type { Column } from '../../catalog/table.js';
import { fieldType } from '../../rows/field-types.js';
import { docValueRounding } from '../../rows/numbers.js';
import type { Value } from '../../rows/value-encoder.js';
import { call, cast, coalesce, columnRef, integer } from '../../sql/nodes.js';
import type { SqlType } from '../../sql/types.js';
import type { PlanContext } from '../context.js';
import type { SourceColumn } from '../plan.js';
import { MAX_SCALED, type Scan } from '../scan.js';
import type { Recipe } from './strays.js';

/** The cluster aggregates in doubles. */
export const SAFE = 2 ** 53;
const MAX_DECIMALS = 6;

export interface PartialResult extends Recipe {
  /** The body of its aggregation. */
  readonly metric: object;
  /** The partial whose being zero makes this one NULL; the cluster sums nothing to 0. */
  readonly count?: PartialResult;
  readonly convert: (value: number) => Value;
}

type Total = Pick<PartialResult, 'metric' | 'convert'>;

export function toSourceDigits({ copy }: Column, value: number): number {
  return docValueRounding(copy!)?.(value) ?? value;
}

/** Collects what the cluster must compute for each group of one scan. Each method gives up with undefined. */
export class Partials {
  readonly list: PartialResult[] = [];
  private readonly rowCount: SourceColumn;
  readonly #names: Set<string>;

  constructor(
    private readonly scan: Scan,
    /** Whether an outer join may fill the scan's columns with NULLs. */
    readonly isNullable: boolean,
    private readonly context: PlanContext,
  ) {
    this.#names = new Set(scan.columns.keys());
    this.rowCount = this.newColumn('count(*)', 'int8');
  }

  get recipes(): Recipe[] {
    return [{ column: this.rowCount, make: () => integer(1) }, ...this.list];
  }

  /** How many rows of the query a group stands for. */
  weight(): Node {
    return this.isNullable ? coalesce(this.#reference(this.rowCount), integer(1)) : this.#reference(this.rowCount);
  }

  async count(column: Column): Promise<Node | undefined> {
    if (!(await this.scan.docValuesOf(column))) return undefined;
    return this.#reference((await this.#count(column))?.column ?? this.rowCount);
  }

  async sum(column: Column): Promise<Node | undefined> {
    const copy = await this.#docValuesOf(column);
    if (!copy) return undefined;
    const { family } = fieldType(copy.type);
    const total = await this.#total(column, copy);
    if (!total) return undefined;
    const type = family === 'integer' ? 'int8' : 'float8';
    return this.#reference(
      this.#add(`sum(${column.name})`, type, { ...total, input: column, count: await this.#count(column) }).column,
    );
  }

  async extreme(kind: 'min' | 'max', column: Column): Promise<Node | undefined> {
    const copy = await this.#docValuesOf(column);
    if (!copy) return undefined;
    const { family } = fieldType(copy.type);
    const isExact =
      family === 'float' ||
      copy.type === 'date' ||
      (family === 'integer' && (await this.scan.isWithin(column, -SAFE, SAFE)));
    if (!isExact) return undefined;
    // Alone in a bucket, a min or max of a field that an index lacks makes OpenSearch 2.19 drop that index's groups.
    if (column.fields.size < this.scan.table.table.indices.length) await this.#count(column);
    const convert = (value: number): number => toSourceDigits(column, value);
    return this.#reference(
      this.#add(`${kind}(${column.name})`, column.type, {
        metric: { [kind]: { field: copy.name } },
        convert,
        input: column,
      }).column,
    );
  }

  /** An estimate by the cluster, which cannot be combined with another group's. */
  estimate(label: string, type: SqlType, metric: object): Node {
    return this.#reference(this.#add(label, type, { metric, convert: Number }).column);
  }

  #docValuesOf(column: Column): Promise<IndexedCopy | undefined> {
    return this.context.isApproximate ? this.scan.docValuesOf(column) : this.scan.exactDocValuesOf(column);
  }

  /** Absent where every row has a value, so that the number of rows will do. */
  async #count(column: Column): Promise<PartialResult | undefined> {
    if (!(await this.scan.mayHaveGaps(column))) return undefined;
    return this.#add(`count(${column.name})`, 'int8', {
      metric: { value_count: { field: column.copy!.name } },
      convert: Number,
      input: column,
      make: (value) => call('num_nonnulls', [value]),
    });
  }

  #staysBelow(
    column: Column,
    limit: number,
    rows = (): number => this.scan.table.live.epoch.documents,
  ): Promise<boolean> {
    return this.scan.table.holds(bounds, column, ({ min, max }) => Math.max(-min, max, 0) * rows() < limit);
  }

  async #total(column: Column, { type, scalingFactor }: IndexedCopy): Promise<Total | undefined> {
    if (fieldType(type).family === 'integer') return this.#plainSum(column, SAFE);
    if (this.context.isApproximate || type === 'double') return this.#plainSum(column, 1e300);
    if (!scalingFactor) return this.#scaledSum(column);
    const total = await this.#plainSum(column, MAX_SCALED / scalingFactor);
    return total && { ...total, convert: (sum) => toSourceDigits(column, sum) };
  }

  async #plainSum(column: Column, limit: number): Promise<Total | undefined> {
    return (await this.#staysBelow(column, limit))
      ? { metric: { sum: { field: column.copy!.name } }, convert: Number }
      : undefined;
  }

  /** A float's doc value has stray digits, but rounding it to the decimals of the source gives the source's value back. */
  async #scaledSum(column: Column): Promise<Total | undefined> {
    const { scan } = this;
    let decimals = -1;
    const isShort = await scan.sourcesPass(column, (audit) => {
      if (decimals < 0) decimals = audit.decimals;
      return audit.decimals <= Math.min(decimals, MAX_DECIMALS);
    });
    const scale = 10 ** decimals;
    // A float is off by at most 2^-24 of its size, which must stay well under half a unit of the last decimal.
    if (!isShort || !(await this.#staysBelow(column, 2 ** 22 / scale, () => 1))) return undefined;
    if (decimals === 0) return this.#plainSum(column, SAFE);
    if (!this.context.allowsScripts) return undefined;
    const script = { source: 'Math.rint((double) _value * (double) params.scale)', params: { scale } };
    return { metric: { sum: { field: column.copy!.name, script } }, convert: (sum) => sum / scale };
  }

  #add(label: string, type: SqlType, partial: Omit<PartialResult, 'column'>): PartialResult {
    const known = this.list.find(({ metric }) => JSON.stringify(metric) === JSON.stringify(partial.metric));
    if (known) return known;
    this.list.push({ ...partial, column: this.newColumn(label, type) });
    return this.list.at(-1)!;
  }

  newColumn(label: string, type: SqlType): SourceColumn {
    let name = label;
    for (let n = this.#names.size; this.#names.has(name) || Buffer.byteLength(name) > 63; n++) name = `partial ${n}`;
    this.#names.add(name);
    return { name, type, isArray: false };
  }

  /** The cast shows its type to the rules that reduce the next scan. */
  #reference({ name, type }: SourceColumn): Node {
    return cast(columnRef(this.scan.range, name), type);
  }
}
