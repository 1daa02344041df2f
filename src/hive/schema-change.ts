// Whether a table should take the schema that a writer has, and how it keeps one.
import { AvroError } from '../avro/contract.js';
import { compileProjection } from '../avro/project.js';
import { digest } from '../bytes/digest.js';
import type { AvroTable } from './contract.js';
import { SCHEMA_LITERAL, SCHEMA_URL, schemaSourceOf, type HiveColumn, type HiveTable } from './records.js';
import { parseRecord, type TableLayout } from './table-layout.js';
import type { Dictionary } from './thrift.js';

export const SCHEMA_DIGEST = 'elastigres.schema.digest';
const SCHEMA_VERSION = 'elastigres.schema.version';
/** Older metastores cut a longer parameter without a word. */
const MAX_LITERAL_BYTES = 4000;

function schemaDigest({ schemaText }: TableLayout): string {
  return digest(schemaText).slice(0, 32);
}

export async function schemaParameters(
  wanted: AvroTable,
  layout: TableLayout,
  old: Dictionary = {},
): Promise<Dictionary> {
  const { schemaText } = layout;
  const digest = schemaDigest(layout);
  const ours = [SCHEMA_LITERAL, SCHEMA_URL, SCHEMA_VERSION];
  return {
    ...Object.fromEntries(Object.entries(old).filter(([name]) => !ours.includes(name))),
    [SCHEMA_DIGEST]: digest,
    ...(wanted.schemaVersion !== undefined && { [SCHEMA_VERSION]: String(wanted.schemaVersion) }),
    ...(Buffer.byteLength(schemaText) <= MAX_LITERAL_BYTES
      ? { [SCHEMA_LITERAL]: schemaText }
      : // A literal wins over a URL, and the parameters of the table's SerDe may hold one.
        { [SCHEMA_LITERAL]: 'none', [SCHEMA_URL]: await wanted.storeSchema(`${digest}.avsc`, schemaText) }),
  };
}

export function sameColumn(a: HiveColumn, b: HiveColumn | undefined): boolean {
  return a.name === b?.name && a.type === b.type;
}

/** Throws AvroError where taking the schema would leave the table's files unreadable. */
export function shouldTakeSchema(table: HiveTable, wanted: AvroTable, layout: TableLayout): boolean {
  const { columns, parameters } = table;
  if (parameters[SCHEMA_DIGEST] === schemaDigest(layout)) {
    // A change of columns takes two steps, and whoever began it may be gone.
    return !layout.columns.every((column, i) => sameColumn(column, columns[i]));
  }
  const lead = Number(wanted.schemaVersion) - Number(parameters[SCHEMA_VERSION]);
  if (lead < 0) return false;
  const { literal } = schemaSourceOf(table);
  if (literal === undefined)
    return Boolean(lead) || !layout.columns.every((column) => columns.some((other) => sameColumn(column, other)));
  const current = parseRecord(literal);
  if (!lead) {
    const { conflicts, dropped } = compileProjection(layout.schema, current);
    if (conflicts.length + dropped.length === 0) return false;
  }
  const [conflict] = compileProjection(current, layout.schema).conflicts;
  if (conflict) throw new AvroError(`its files could no longer be read, as ${conflict}`);
  return true;
}
