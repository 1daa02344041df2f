import type { Format } from '../sql/result.js';
import type { ColumnType } from '../sql/types.js';

/** How a mapped field converts what a document holds. */
export interface FieldSpec {
  /** The dotted path; for an alias field, its target's. */
  readonly path: string;
  /** The mapping's `type`. */
  readonly type: string;
  /** The mapping's `format`, for dates. */
  readonly format?: string;
  readonly locale?: string;
  /** The format is Joda-Time's, not java.time's. */
  readonly isJoda?: boolean;
  readonly scalingFactor?: number;
  /** With `coerce: false`, strings and fractions are malformed in a numeric field. */
  readonly coerce: boolean;
  readonly ignoreMalformed: boolean;
  /** The type is a table file's, which the cluster has not held the values to. */
  readonly isDeclared?: boolean;
}

/** Where in a hit a column's value is. */
export type Origin =
  | { readonly kind: 'source'; readonly field: FieldSpec }
  /** Under `fields[name]`, asked for with `docValueFormat(field)`. `name` may be a multi-field of `field.path`. */
  | {
      readonly kind: 'docValue' | 'stored';
      readonly field: FieldSpec;
      readonly name: string;
      readonly isComputed?: true;
    }
  /** A constant_keyword's value, or NULL where an index lacks the field. */
  | { readonly kind: 'constant'; readonly value: string | null }
  /** Whether the hit met the query of this name; the highlighted fragments of the field of this name. */
  | { readonly kind: 'matched' | 'highlight'; readonly name: string }
  | { readonly kind: '_id' | '_index' | '_score' | '_source' };

export interface HitColumn extends ColumnType {
  /** For error messages. */
  readonly name: string;
  readonly format: Format;
}

/** `dataRow`: a whole DataRow message for each row. `copy`: a tuple of binary COPY. */
export type Framing = 'dataRow' | 'copy';

export interface HitLayout {
  readonly framing: Framing;
  /** The doc values that a reply may hold packed by a script, in place of hits. */
  readonly packedFields?: readonly string[];
  readonly columns: readonly HitColumn[];
  /** Each column's origin: the same for all hits, or by the hit's `_index` where mappings differ. */
  readonly origins: readonly Origin[] | ((index: string) => readonly Origin[]);
}

/** A document holds several values for a column that is not an array. */
export class UnexpectedArrayError extends Error {
  constructor(readonly column: string) {
    super(`field "${column}" holds several values in a document`);
  }
}

/** A time zone's history, for the text form of timestamptz. */
export interface ZoneOffsets {
  /** The moments at which the offset changes, in seconds since 1970, ascending. */
  readonly transitions: Float64Array;
  /** Seconds east of UTC: before the first transition, then from each one on. */
  readonly offsets: Int32Array;
}
