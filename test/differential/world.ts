// Three tables with the same columns: their indices, their documents, and the rows that these stand for.
import { Dice } from './dice.js';
import { DYNAMIC_TEXT, generateContents, smallIntegers, type Contents, type Kind, type Variant } from './fields.js';

export interface Field extends Contents {
  name: string;
  kind: Kind;
  isArray: boolean;
  /** The share of documents without a value. */
  gaps: number;
}

/** A field's JSON in one document, and the texts of the values in its row. */
export type Document = Record<string, { json: string; texts: string[] }>;

export interface Index {
  table: string;
  settings: Record<string, number>;
  properties: Record<string, object>;
  segments: number;
  documents: Document[];
}

export interface World {
  seed: number;
  /** Small pages make small tables take the paths of large ones. */
  hasSmallPages: boolean;
  fields: Field[];
  indices: Index[];
}

const LARGE = 2000;
/** Joins are mostly on `k` and `n`. */
const KINDS: Record<string, Kind> = {
  k: 'string',
  n: 'integer',
  ts: 'date',
  s: 'string',
  t: 'string',
  i: 'integer',
  'o.j': 'integer',
  x: 'float',
  y: 'float',
  d: 'date',
  b: 'boolean',
  ip: 'ip',
};

/** Whether the cluster under test can map a field so. */
export type CanMap = (mapping: Variant['mapping']) => boolean;

function generateFields(dice: Dice, canMap: CanMap) {
  const trapShare = dice.pick([0.05, 0.25, 0.25, 0.5]);
  const contents = (kind: Kind): Contents => {
    const drawn = generateContents(dice, kind, dice.chance(trapShare));
    return canMap(drawn.mapping) ? drawn : contents(kind);
  };
  const field = (name: string, kind: Kind, isArray: boolean): Field => ({
    ...contents(kind),
    name,
    kind,
    isArray,
    gaps: dice.pick([0, 0, 0, 0.05, 0.2, 0.2, 0.6]),
  });
  const fields = [
    ...Object.entries(KINDS).map(([name, kind]) => field(name, kind, false)),
    field('tags', 'string', true),
    field('many', dice.pick(['integer', 'integer', 'float', 'date', 'boolean', 'ip']), true),
  ];
  if (dice.chance(trapShare / 2)) dice.pick(fields.filter(({ isArray }) => !isArray)).gaps = 1;
  return fields;
}

/** How a further index of a pattern maps a field, in ways that leave the column's type alone. */
function variantOf(dice: Dice, field: Field): Variant | undefined {
  if (dice.chance(0.8)) return field;
  if (dice.chance(0.4)) return undefined;
  const narrower = { mapping: { type: 'byte' }, pool: smallIntegers(dice) };
  if (field.kind === 'integer') return narrower;
  if (field.kind === 'float') return dice.pick([narrower, { ...field, mapping: { type: 'double' } }]);
  if (field.kind !== 'string') return field;
  return dice.pick([narrower, { ...field, mapping: { type: 'keyword' } }, { ...field, mapping: DYNAMIC_TEXT }]);
}

function generateCell(dice: Dice, field: Field, { pool }: Variant, isFirst: boolean): Document[string] | undefined {
  // Only a document with several values makes a column an array.
  const mustBeSeveral = field.isArray && isFirst;
  if (!mustBeSeveral && dice.chance(field.gaps)) {
    return dice.chance(0.6) ? undefined : { json: dice.pick(['null', 'null', '[]', '[null]']), texts: [] };
  }
  const values = dice.times(mustBeSeveral ? 2 : 1, field.isArray ? 3 : 1, () => dice.skewed(pool));
  const json = values.map((value) => value.json).join();
  const texts = values.map(({ text }) => text);
  if (values.length === 1) return { json: dice.chance(0.02) ? `[${json}]` : json, texts };
  return { json: dice.chance(0.1) ? `[null,${json}]` : `[${json}]`, texts };
}

export function generateWorld(seed: number, canMap: CanMap = () => true): World {
  const dice = new Dice(seed);
  const fields = generateFields(dice, canMap);
  const hasSmallPages = dice.chance(0.4);
  const size = hasSmallPages
    ? dice.between(30, 80)
    : dice.chance(0.07)
      ? dice.between(LARGE, 4000)
      : dice.between(20, 250);
  const copiesToT = dice.chance(0.08);
  let lastId = 0;
  const index = (table: string, count: number, isFurther = false): Index => {
    const mapped = fields.flatMap((field) => {
      const variant = isFurther && !(copiesToT && field.name === 't') ? variantOf(dice, field) : field;
      return variant ? [{ field, variant }] : [];
    });
    const properties = Object.fromEntries(mapped.map(({ field, variant }) => [field.name, variant.mapping]));
    if (copiesToT && properties.s) properties.s = { ...properties.s, copy_to: 't' };
    if (!isFurther) lastId = 0;
    const documents = dice.times(count, count, (i): Document => {
      const id = String(++lastId);
      const cells = mapped.map(({ field, variant }) => [field.name, generateCell(dice, field, variant, i === 0)]);
      return { id: { json: id, texts: [id] }, ...Object.fromEntries(cells.filter(([, cell]) => cell)) };
    });
    return {
      table,
      settings: {
        number_of_shards: table === 'facts' ? dice.between(1, 3) : 1,
        ...(dice.chance(0.04) && size < LARGE && { max_result_window: 40, max_terms_count: 5 }),
      },
      properties: { id: { type: 'integer' }, ...properties },
      segments: table === 'facts' ? dice.between(1, 3) : 1,
      documents: dice.sample(documents, count),
    };
  };
  const parts = dice.pick([1, 1, 1, 1, 2, 3]);
  const indices = [
    ...dice.times(parts, parts, (i) => index('facts', Math.ceil(size / parts), i > 0)),
    index('others', dice.between(10, 35)),
    index('dimension', dice.between(2, 7)),
  ];
  const pool = dice.times(30, 30, () => String(dice.between(1, size))).map((text) => ({ json: text, text }));
  const id: Field = {
    name: 'id',
    kind: 'integer',
    sqlType: 'integer',
    isTame: true,
    isArray: false,
    gaps: 0,
    mapping: {},
    pool,
  };
  return { seed, hasSmallPages, fields: [id, ...fields], indices };
}

export const isLarge = ({ indices }: World) => indices.flatMap(({ documents }) => documents).length >= LARGE;

export function sourceOf(document: Document) {
  const members = Object.entries(document).map(([name, { json }]) => `"${name}":${json}`);
  return `{${members.join()}}`;
}

/** The world without the fields that fail the test. */
export function withFields(world: World, keeps: (name: string) => boolean): World {
  const keep = <T>(record: Record<string, T>) =>
    Object.fromEntries(Object.entries(record).filter(([name]) => keeps(name)));
  return {
    ...world,
    fields: world.fields.filter(({ name }) => keeps(name)),
    indices: world.indices.map((index) => ({
      ...index,
      properties: keep(index.properties),
      documents: index.documents.map(keep),
    })),
  };
}
