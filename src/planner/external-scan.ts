import type { Node, RangeVar } from 'libpg-query';
import type { ExternalColumn, ExternalTable, Partition } from '../catalog/external.js';
import { SqlError, SqlState } from '../sql/error.js';
import { and, asColumn } from '../sql/nodes.js';
import { printSql } from '../sql/printer.js';
import { quoteIdentifier, quoteLiteral } from '../sql/quote.js';
import { clone, selectsIn, some } from '../sql/tree.js';
import { typeSql } from '../sql/types.js';
import { conditionsOn } from './conditions.js';
import type { PlanContext } from './context.js';
import { isVolatile } from './expressions.js';
import type { ExternalSource } from './plan.js';
import { rangesIn } from './ranges.js';
import { renamed } from './schema.js';

/** One reference to a table that is in no cluster. Only its partitions and columns are chosen; PostgreSQL does the rest. */
export class ExternalScan {
  readonly range: string;
  readonly columns: ReadonlyMap<string, ExternalColumn>;
  readonly #pruning: Node | undefined;

  constructor(
    reference: RangeVar,
    readonly external: ExternalTable,
    conditions: readonly Node[],
    private readonly context: PlanContext,
  ) {
    this.range = reference.alias!.aliasname!;
    this.columns = renamed(reference, external.columns);
    this.#pruning = clone(and(conditions.filter((condition) => this.#isOnPartitionKeys(condition))));
  }

  async source(wanted: readonly string[]): Promise<ExternalSource> {
    const { external, range, context } = this;
    for (const name of wanted) if (!this.columns.has(name)) this.#refuse(name);
    // Files hold their values in the table's order, which is the quickest to read them in.
    const names = [...this.columns.keys()].filter((name) => wanted.includes(name));
    const columns = names.map((name) => this.columns.get(name)!);
    const all = await external.partitions(context.signal);
    const kept = await this.#prune(all);
    const read = await external.read(kept, columns, context.signal);
    return {
      kind: 'external',
      range,
      table: external,
      read,
      columns: columns.map(({ type, isArray }, i) => ({ name: names[i]!, type, isArray })),
      rowEstimate: read.rowEstimate,
      notes: [() => `Partitions: ${kept.length} of ${all.length}; ${read.summary}`],
    };
  }

  #refuse(name: string): never {
    throw new SqlError(
      SqlState.undefinedColumn,
      `table "${this.external.name}" is no index, and has no column "${name}"`,
    );
  }

  #isOnPartitionKeys(condition: Node): boolean {
    const isOther = (node: Node): boolean => {
      if (!('ColumnRef' in node)) return 'SubLink' in node;
      const { range, name = '' } = asColumn(node) ?? {};
      return range !== this.range || !this.columns.get(name)?.isPartitionKey;
    };
    return !some(condition, isOther) && !isVolatile(condition, this.context);
  }

  /** PostgreSQL tries the conditions on each partition's values. If that fails, the query itself will say why. */
  async #prune(partitions: readonly Partition[]): Promise<readonly Partition[]> {
    if (!this.#pruning || partitions.length === 0) return partitions;
    const keys = [...this.columns].filter(([, column]) => column.isPartitionKey);
    const outputs = keys.map(([name, column], i) => `(item ->> ${i})::${typeSql(column)} AS ${quoteIdentifier(name)}`);
    const list = quoteLiteral(JSON.stringify(partitions.map(({ values }) => values)));
    const verdicts = await this.context.evaluate(
      `(SELECT pg_catalog.string_agg((SELECT ((${printSql(this.#pruning)}) IS TRUE)::pg_catalog.int4::pg_catalog.text
          FROM (SELECT ${outputs.join()}) AS ${quoteIdentifier(this.range)}), '' ORDER BY place)
        FROM pg_catalog.jsonb_array_elements(${list}) WITH ORDINALITY AS pg_elastigres_partitions(item, place))`,
    );
    return partitions.filter((_, i) => verdicts?.[i] !== '0');
  }
}

/** By alias. */
export function externalScans(tree: Node, isPushable: boolean, context: PlanContext): Map<string, ExternalScan> {
  const scans = new Map<string, ExternalScan>();
  for (const select of selectsIn(tree)) {
    for (const [range, node] of rangesIn(select.fromClause)) {
      const table = 'RangeVar' in node && context.externalOf(node.RangeVar);
      if (table)
        scans.set(range, new ExternalScan(node.RangeVar, table, isPushable ? conditionsOn(node, select) : [], context));
    }
  }
  return scans;
}
