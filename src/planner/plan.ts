import type { Node } from 'libpg-query';
import type { ExternalRead, ExternalTable } from '../catalog/external.js';
import type { Reliance } from '../catalog/reliance.js';
import type { Column } from '../catalog/table.js';
import type { Group, GroupSearch } from '../elastic/groups/buckets.js';
import type { HitSearch } from '../elastic/hits.js';
import type { HitLayout } from '../rows/contract.js';
import type { PresortKey } from '../rows/presort-keys.js';
import type { Value } from '../rows/value-encoder.js';
import type { Window } from '../rows/window-columns.js';
import type { ColumnType } from '../sql/types.js';
import type { Trial } from './search/scan-search.js';

export interface SourceColumn extends ColumnType {
  /** As the query calls it. */
  readonly name: string;
  /** The column of the table, unless it is hidden or computed. */
  readonly column?: Column;
}

interface SourceBase {
  /** The alias that it stands for in the finishing SQL. */
  readonly range: string;
  readonly columns: readonly SourceColumn[];
  /** For a range's second source: how its columns `c1`, `c2` and so on give those of the first. */
  readonly outputs?: readonly Node[];
  readonly rowEstimate: number;
  /** Why work was left to PostgreSQL, for EXPLAIN. */
  readonly notes: readonly (() => string)[];
  /** The user's searches in its request, each by itself. */
  readonly trials?: readonly Trial[];
}

export interface HitSource extends SourceBase {
  readonly kind: 'hits';
  readonly table: Reliance;
  readonly search: HitSearch;
  readonly origins: HitLayout['origins'];
  /** The order that the engine is about to sort its rows into. */
  readonly presort?: readonly PresortKey[];
  /** Set where it has only the rows that a WindowedSource could not take. */
  readonly window?: Window;
}

/** The rows of `input` with the columns of its window, unless they prove too many. `input` is the next source. */
export interface WindowedSource extends SourceBase {
  readonly kind: 'windowed';
  readonly input: HitSource;
}

export interface GroupSource extends SourceBase {
  readonly kind: 'groups';
  readonly table: Reliance;
  readonly search: GroupSearch;
  readonly toRow: (group: Group) => Value[];
}

/** Rows that were read during planning, because another scan's filter was made from them. */
export interface HeldSource extends SourceBase {
  readonly kind: 'held';
  readonly plan: Plan;
  /** Tuples of binary COPY. */
  readonly tuples: Buffer;
}

/** Rows of a table that is in no cluster. */
export interface ExternalSource extends SourceBase {
  readonly kind: 'external';
  readonly table: ExternalTable;
  readonly read: ExternalRead;
}

export type Source = HitSource | WindowedSource | GroupSource | HeldSource | ExternalSource;

/** The hits are the answer, so no engine is needed. */
export interface Shortcut {
  readonly source: HitSource;
  /** For each column of the answer, its place among the source's. */
  readonly outputs: readonly number[];
  readonly offset: number;
  readonly limit: number;
}

export interface Plan {
  readonly sources: readonly Source[];
  /** The SQL that makes the answer from the sources. */
  readonly finishingSql: () => string;
  readonly shortcut?: Shortcut;
}
