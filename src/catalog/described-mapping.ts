import type { ColumnDescription, TableDescription } from '../config/table-files.js';
import type { FieldSpec } from '../rows/contract.js';
import { fieldType } from '../rows/field-types.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { IndexMapping, MappedField } from './mapping.js';

/** A field that the cluster knows nothing of, or knows as another type, is converted from the source alone. */
function convertedField(spec: FieldSpec, mapped: MappedField | undefined): MappedField {
  const { origin = { kind: 'source', field: spec } } = mapped ?? {};
  return {
    spec,
    origin: 'field' in origin ? { ...origin, field: spec } : origin,
    hasStandardWords: false,
    mayPredateMapping: false,
    isDeclaredArray: mapped?.isDeclaredArray ?? false,
  };
}

/** Whether the declared type holds each of the field's values as it is, so that the index still speaks for it. */
function keepsValues(mapped: string, declared: string): boolean {
  const [from, to] = [fieldType(mapped), fieldType(declared)];
  if (!from.range || !to.range) return from.sqlType === to.sqlType;
  return from.range.min >= to.range.min && from.range.max <= to.range.max;
}

function describedField({ path, type }: ColumnDescription, mapping: IndexMapping): MappedField {
  const mapped = mapping.fields.get(path);
  // What no index maps may be anything.
  const declared = type ?? mapped?.spec.type ?? 'object';
  const unmapped = { path, coerce: true, ignoreMalformed: false, isDeclared: true };
  if (!mapped) return convertedField({ ...unmapped, type: declared }, undefined);
  if (!keepsValues(mapped.spec.type, declared))
    return convertedField({ ...unmapped, path: mapped.spec.path, type: declared }, mapped);
  return { ...mapped, sqlType: fieldType(declared).sqlType };
}

/** An index's mapping as a table file shows it. */
export function withDescription(mapping: IndexMapping, description: TableDescription | undefined): IndexMapping {
  if (!description) return mapping;
  const { columns, type, origin } = description;
  if (type !== undefined && mapping.mappingType !== undefined && mapping.mappingType !== type) {
    throw new SqlError(
      SqlState.objectNotInPrerequisiteState,
      `${origin} names the type "${type}", but index "${mapping.name}" has the type "${mapping.mappingType}"`,
      { hint: 'Correct or remove "type", or narrow "index".' },
    );
  }
  if (!columns) return mapping;
  const fields = columns.map((column): [string, MappedField] => {
    const field = describedField(column, mapping);
    return [column.name, { ...field, isDeclaredArray: field.isDeclaredArray || column.isArray }];
  });
  return { ...mapping, fields: new Map(fields) };
}
