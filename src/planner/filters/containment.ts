import type { Node } from 'libpg-query';
import type { NestedField } from '../../catalog/nested-fields.js';
import type { Column } from '../../catalog/table.js';
import { allOf, anyOf, exists, matchAll, matchNone, not, type Query } from '../../elastic/dsl.js';
import { fieldType } from '../../rows/field-types.js';
import { cast } from '../../sql/nodes.js';
import { constantOf } from '../constants.js';
import type { PlanContext } from '../context.js';
import type { Scan } from '../scan.js';
import { isObject, plainJsonOf, withoutFragileNumbers } from '../search/arguments.js';
import { inexact, nothing, unsupported, type Match } from './match.js';
import { MAX_TERM_BYTES } from './strings.js';

/**
 * `nested @> constant` needs each scalar of the constant in some nested document. They are sought one by one, since a row
 * shows as one object what a source may spread over dotted keys, and Elasticsearch 8 over several documents.
 */

/** The cluster may round a float's digits in one way for a source, and in another for a query. */
const FLOAT_SLACK = 1e-6;

type Scalar = string | number | boolean;

function scalarsIn(value: unknown, path: string): [path: string, value: Scalar][] {
  if (Array.isArray(value)) return value.flatMap((element) => scalarsIn(element, path));
  if (!isObject(value)) return value === null ? [] : [[path, value as Scalar]];
  return Object.entries(value).flatMap(([key, inner]) => scalarsIn(inner, `${path}.${key}`));
}

/** Finds the value if it was indexed. Undefined where equal JSON may be indexed as something else. */
function valueQuery({ copy: { name, type, ignoreAbove = Infinity } }: NestedField, value: Scalar): Query | undefined {
  const term = { term: { [name]: value } };
  if (typeof value === 'boolean') return type === 'boolean' ? term : undefined;
  if (typeof value === 'string') {
    const isIndexed = value.length <= ignoreAbove && Buffer.byteLength(value) <= MAX_TERM_BYTES;
    return type === 'keyword' && isIndexed && !value.includes('\ufffd') ? term : undefined;
  }
  const { range } = fieldType(type);
  if (range) return Number.isSafeInteger(value) && value >= range.min && value <= range.max ? term : undefined;
  const slack = Math.abs(value) * FLOAT_SLACK;
  const isOrdinary = (type === 'double' || type === 'float') && slack > 1e-30 && slack < 1e30;
  return isOrdinary ? { range: { [name]: { gte: value - slack, lte: value + slack } } } : undefined;
}

function nested(path: string, query: Query): Query {
  return { nested: { path, query, score_mode: 'none', ignore_unmapped: true } };
}

function holdersOf(field: NestedField, value: Scalar): Query {
  const { scope, copy, mayPredateMapping } = field;
  const query = valueQuery(field, value);
  if (!query) return matchAll;
  // A sub-field may have been added, or `ignore_above` raised, since a document was indexed.
  const mayLackValue = mayPredateMapping || copy.isMultiField || copy.ignoreAbove !== undefined;
  const hasText = copy.parent && !mayPredateMapping ? exists(copy.parent) : matchAll;
  return anyOf([
    nested(scope, anyOf([query, mayLackValue ? allOf([hasText, not(exists(copy.name))]) : matchNone])),
    mayPredateMapping ? not(nested(scope, matchAll)) : matchNone,
  ]);
}

/** Those that all the table's indices map alike. */
function fieldsOf(scan: Scan, column: Column): NestedField[] {
  const [first, ...others] = column.fields.values();
  const isStranger = scan.table.table.indices.some(
    (index) => !column.fields.has(index.name) && index.answersTo(first!.spec.path),
  );
  const isShared = (field: NestedField): boolean =>
    others.every(({ nestedFields }) => nestedFields?.some((other) => JSON.stringify(other) === JSON.stringify(field)));
  return isStranger ? [] : (first!.nestedFields ?? []).filter(isShared);
}

export async function containing(scan: Scan, column: Column, constant: Node, context: PlanContext): Promise<Match> {
  const fields = fieldsOf(scan, column);
  if (fields.length === 0) return unsupported(`"${column.name}" has no nested fields that are indexed as whole values`);
  if (!context.allowsPatterns) return unsupported('the cluster refuses nested queries');
  const json = plainJsonOf(constant, context) ?? (await constantOf(cast(constant, 'text'), 'text', context));
  if (typeof json !== 'string') return json === null ? nothing : unsupported('it is not compared with a constant');
  const { path } = [...column.fields.values()][0]!.spec;
  const queries = scalarsIn(JSON.parse(withoutFragileNumbers(json)), path).map(([sought, value]) => {
    const field = fields.find((candidate) => candidate.path === sought);
    return field ? holdersOf(field, value) : matchAll;
  });
  return inexact(allOf(queries), 'the index does not hold the shape of the JSON');
}
