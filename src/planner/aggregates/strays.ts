import type { Node } from 'libpg-query';
import { isFaithful } from '../../catalog/indexed-copy.js';
import type { Column } from '../../catalog/table.js';
import { allOf, anyOf, type Query } from '../../elastic/dsl.js';
import { cast, columnRef } from '../../sql/nodes.js';
import { lackingCopy } from '../filters/match.js';
import { hitSourceOf } from '../hit-source.js';
import type { HitSource, SourceColumn } from '../plan.js';
import type { Planning } from '../planning.js';
import { Scan } from '../scan.js';

/**
 * One text over `ignore_above` must not cost a whole table its grouping. Such stray documents are left out of the
 * aggregation and read as rows, each of them a group of one.
 */

/** Reading scattered documents costs the cluster about this many times as much as reading them all in order. */
const SCATTER_COST = 8;

/** How one row gives a column of the groups. */
export interface Recipe {
  readonly column: SourceColumn;
  /** Absent where `make` needs no value. */
  readonly input?: Column;
  /** By default the value itself. */
  readonly make?: (value: Node) => Node;
}

/** The documents whose value may have no doc value, if the others can be grouped. */
export async function straysOf(scan: Scan, column: Column): Promise<Query | undefined> {
  const { copy } = column;
  const isExact = copy?.hasDocValues && isFaithful(copy) && !column.isArray && (await scan.keepsDigits(column));
  return isExact ? lackingCopy(scan, column) : undefined;
}

/** Undefined if there are so many that a plain scan is quicker. */
export async function readStrays(
  scan: Scan,
  strays: readonly Query[],
  recipes: readonly Recipe[],
  planning: Planning,
): Promise<HitSource | undefined> {
  const rest = new Scan(scan.node, { alias: { aliasname: scan.range } }, scan.table);
  rest.filters.push(allOf([scan.query, anyOf(strays)]));
  rest.notes.push(() => 'These rows have a key that is not indexed, and are each a group of their own');
  const [few, all] = await Promise.all([rest.rows(), scan.rows()]);
  if (few > scan.table.live.pageSize() && few * SCATTER_COST > all) return undefined;
  const names = [...new Set(recipes.flatMap(({ input }) => input?.name ?? []))];
  const outputs = recipes.map(({ column, input, make = (value) => value }) =>
    cast(make(columnRef(`c${names.indexOf(input?.name ?? '') + 1}`)), column.type),
  );
  return { ...(await hitSourceOf(rest, names, planning)), outputs };
}
