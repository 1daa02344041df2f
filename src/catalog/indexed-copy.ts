import { fieldType } from '../rows/field-types.js';
import { answersExists, flag, type IndexSettings, type Property, type RootMapping } from './index-definition.js';

/** What the cluster searches, sorts and aggregates in place of a field's source: itself, or a multi-field. */
export interface IndexedCopy {
  readonly name: string;
  readonly type: string;
  readonly isSearchable: boolean;
  readonly hasDocValues: boolean;
  /** For a multi-field: its parent, if `exists` works on that. */
  readonly parent?: string;
  readonly isMultiField: boolean;
  readonly ignoreAbove?: number;
  readonly isNormalized: boolean;
  /** It also holds values that rows do not, from `copy_to` or `null_value`. */
  readonly hasExtraValues: boolean;
  readonly scalingFactor?: number;
}

/** Whether each indexed value is one of the row's values, unchanged but for a float's rounding. */
export function isFaithful(copy: IndexedCopy): boolean {
  return !copy.isNormalized && !copy.hasExtraValues;
}

function rank(copy: IndexedCopy): number {
  const reach = Math.min(copy.ignoreAbove ?? Infinity, 1e5);
  return reach + 1e6 * (Number(copy.hasDocValues) + 2 * Number(copy.isSearchable) + 4 * Number(isFaithful(copy)));
}

/** The cluster refuses most aggregations on one. */
function isCounter({ time_series_metric }: Property, settings: IndexSettings): boolean {
  return time_series_metric === 'counter' && settings['index.mode']?.toLowerCase() === 'time_series';
}

export function indexedCopy(
  path: string,
  field: Property,
  isCopyTarget: boolean,
  root: RootMapping,
  settings: IndexSettings,
): IndexedCopy | undefined {
  const describe = (name: string, property: Property): IndexedCopy => {
    const ignoreAbove = property.ignore_above ?? settings['index.mapping.ignore_above'];
    return {
      name,
      type: property.type ?? 'object',
      isSearchable: flag(property.index, true) && answersExists(property, root),
      hasDocValues: flag(property.doc_values, true) && !isCounter(property, settings),
      parent:
        name !== path && field.type === 'text' && flag(field.index, true) && answersExists(field, root)
          ? path
          : undefined,
      isMultiField: name !== path,
      ignoreAbove: property.type === 'keyword' && ignoreAbove !== undefined ? Number(ignoreAbove) : undefined,
      isNormalized: property.normalizer !== undefined,
      hasExtraValues: isCopyTarget || (property.null_value ?? field.null_value) !== undefined,
      scalingFactor: property.scaling_factor,
    };
  };
  const { family } = fieldType(field.type ?? 'object');
  if (family === 'json' || family === 'binary') return undefined;
  const multiFields = Object.entries(field.fields ?? {}).map(([name, property]) =>
    describe(`${path}.${name}`, property),
  );
  const candidates =
    family === 'string'
      ? [describe(path, field), ...multiFields].filter(({ type }) => type === 'keyword')
      : [describe(path, field)];
  return (
    candidates
      .filter((copy) => copy.isSearchable || copy.hasDocValues)
      // The cluster expands a star in a field's name.
      .filter((copy) => !copy.name.includes('*'))
      .sort((a, b) => rank(b) - rank(a))[0]
  );
}
