import type { Node } from 'libpg-query';
import { isObject } from '../../bytes/json.js';
import type { NestedField } from '../../catalog/nested-fields.js';
import type { Column } from '../../catalog/table.js';
import { allOf, anyOf, exists, matchAll, matchNone, not, type Query } from '../../elastic/dsl.js';
import { fieldType } from '../../rows/field-types.js';
import { asColumn, asOperation, cast } from '../../sql/nodes.js';
import { constantOf, constantsOf } from '../constants.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { isJson, plainJsonOf, withoutFragileNumbers } from '../search/arguments.js';
import { inexact, lackingField, MAX_CLAUSES, nothing, unsupported, type Match } from './match.js';
import { MAX_TERM_BYTES } from './strings.js';
import { among } from './values.js';

/**
 * `json @> constant` needs each scalar of the constant to be somewhere in the index. They are sought one by one, since a
 * row shows as one object what a source may spread over dotted keys, and Elasticsearch 8 over several nested documents.
 */

const SHAPELESS = 'the index does not hold the shape of the JSON';
/** Elasticsearch's modes for logs leave longer values of a flattened field out of the index. */
const MAX_FLAT_LENGTH = 2000;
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

async function holdersOf(scan: Scan, column: Column, field: NestedField, value: Scalar): Promise<Query> {
  const { path, scope, copy } = field;
  const query = valueQuery(field, value);
  if (!query) return matchAll;
  const inner = { path, type: copy.type, coerce: true, ignoreMalformed: false };
  const holders = nested(scope, exists(copy.parent ?? copy.name));
  const older = allOf([not(holders), await scan.table.doubted(column, { holders, inner })]);
  // A sub-field may have been added, or `ignore_above` raised, since a document was indexed.
  const mayLackValue = older !== matchNone || copy.isMultiField || copy.ignoreAbove !== undefined;
  const lacking = allOf([copy.parent ? exists(copy.parent) : matchAll, not(exists(copy.name))]);
  return anyOf([nested(scope, anyOf([query, mayLackValue ? lacking : matchNone])), older]);
}

/** Finds at least the documents that have a scalar at a path. That starts with a dot, unless it is empty. */
type Finder = (path: string, value: Scalar) => Query | Promise<Query>;

function columnFinder(scan: Scan, column: Column, { context }: Planning): Finder | undefined {
  const { fields } = column;
  const [first, ...others] = fields.values();
  const { path: root } = first!.spec;
  if (scan.table.table.indices.some((index) => !fields.has(index.name) && index.answersTo(root))) return undefined;
  if ([...fields.values()].every(({ hasFlatValues, spec }) => hasFlatValues && spec.path === root)) {
    // A search on the field itself finds a value under any key.
    return async (_, value) =>
      typeof value === 'string' && value !== '' && value.length <= MAX_FLAT_LENGTH && !value.includes('\ufffd')
        ? anyOf([{ term: { [root]: value } }, await lackingField(scan, column, root)])
        : matchAll;
  }
  const isShared = (field: NestedField): boolean =>
    others.every(({ nestedFields }) => nestedFields?.some((other) => JSON.stringify(other) === JSON.stringify(field)));
  const shared = (first!.nestedFields ?? []).filter(isShared);
  if (shared.length === 0 || !context.allowsPatterns) return undefined;
  return (path, value) => {
    const field = shared.find((candidate) => candidate.path === root + path);
    return field ? holdersOf(scan, column, field, value) : matchAll;
  };
}

/** A string in the source is also a value of the column that reads it. */
function sourceFinder(scan: Scan): Finder {
  const { columns, indices } = scan.table.table;
  return async (path, value) => {
    const reads = ({ type, fields }: Column): boolean =>
      type === 'varchar' &&
      fields.size === indices.length &&
      [...fields.values()].every(
        ({ origin, spec }) =>
          origin.kind === 'source' && `.${spec.path}` === path && fieldType(spec.type).family === 'string',
      );
    const column = typeof value === 'string' ? columns.find(reads) : undefined;
    return column ? (await among(scan, column, [String(value)], 'text')).query : matchAll;
  };
}

/** The steps that `->` or `#>` takes, with a dot before each. An array adds nothing to a field's name. */
async function stepsOf(operator: string, step: Node, { context, types }: Planning): Promise<string | undefined> {
  const type = types.of(step);
  if (type === 'int4') return '';
  const keys = operator.startsWith('#')
    ? await constantsOf(step, 'text', context)
    : [type === 'text' ? await constantOf(step, 'text', context) : undefined];
  // In a path, a number may be a key or a position.
  const isKey = (key: unknown): boolean => typeof key === 'string' && !/^\s*[+-]?\d+$/.test(key);
  return keys?.every(isKey) ? keys.map((key) => `.${key}`).join('') : undefined;
}

/** For a jsonb column or `_source`, or a path into one. */
async function finderFor(scan: Scan, node: Node, planning: Planning): Promise<Finder | undefined> {
  const { operator = '', left, right } = asOperation(node) ?? {};
  if (/^[-#]>>?$/.test(operator)) {
    const find = await finderFor(scan, left!, planning);
    const steps = find && (await stepsOf(operator, right!, planning));
    return steps === undefined ? undefined : (path, value) => find!(steps + path, value);
  }
  const column = scan.columnOf(node);
  if (column) return column.type === 'jsonb' ? columnFinder(scan, column, planning) : undefined;
  return asColumn(node)?.range === scan.range && asColumn(node)!.name === '_source' ? sourceFinder(scan) : undefined;
}

export function isJsonText(node: Node): boolean {
  return /^[-#]>>$/.test(asOperation(node)?.operator ?? '');
}

/** For `@>` and `=`. Undefined unless the node is JSON whose values are indexed. */
export async function containing(
  scan: Scan,
  node: Node,
  constant: Node,
  planning: Planning,
): Promise<Match | undefined> {
  const { context } = planning;
  const find = await finderFor(scan, node, planning);
  if (!find) return undefined;
  const json = plainJsonOf(constant, context) ?? (await constantOf(cast(constant, 'text'), 'text', context));
  if (typeof json !== 'string') return json === null ? nothing : unsupported('it is not compared with a constant');
  const scalars = scalarsIn(JSON.parse(withoutFragileNumbers(json)), '');
  return inexact(allOf(await Promise.all(scalars.map(async ([path, value]) => find(path, value)))), SHAPELESS);
}

/** For `->>` and `#>>`. Undefined unless the node takes a text out of JSON whose values are indexed. */
export async function jsonTextAmong(
  scan: Scan,
  node: Node,
  values: readonly string[],
  planning: Planning,
): Promise<Match | undefined> {
  const find = isJsonText(node) ? await finderFor(scan, node, planning) : undefined;
  if (!find) return undefined;
  if (values.length > MAX_CLAUSES) return unsupported('it has too many clauses');
  // The text `100` may also come of `1e2`, which is indexed as it is spelt.
  if (values.some(isJson)) return unsupported('the text may stand for a number, a boolean, an array or an object');
  return inexact(anyOf(await Promise.all(values.map(async (value) => find('', value)))), SHAPELESS);
}
