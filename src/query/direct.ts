import { coverageOf, isWhole } from '../catalog/coverage.js';
import { bounds } from '../catalog/probes.js';
import { ZONE_ERA, type PlanContext } from '../planner/context.js';
import type { HitSource, Shortcut, SourceColumn } from '../planner/plan.js';
import type { HitLayout, Origin } from '../rows/contract.js';
import { canEncodeDirectly } from '../rows/text-output.js';
import { formatAt, type Format, type RowStream } from '../sql/result.js';
import { hitColumn, type SourceReader } from './sources.js';
import { streamOf } from './streams.js';

async function staysInEra({ table }: HitSource, { column }: SourceColumn): Promise<boolean> {
  if (!column?.copy?.hasDocValues || !(await table.holds(coverageOf({}), column, isWhole))) return false;
  return table.holds(bounds, column, ({ min, max }) => min >= ZONE_ERA.from && max < ZONE_ERA.to);
}

/** Turns hits straight into the client's rows. Undefined if only PostgreSQL can write some of their values. */
export async function openDirect(
  { source, outputs, offset, limit }: Shortcut,
  formats: readonly Format[],
  settings: ReadonlyMap<string, string>,
  context: PlanContext,
  reader: SourceReader,
): Promise<RowStream | undefined> {
  const columns = outputs.map((position, i) => hitColumn(source.columns[position]!, formatAt(formats, i)));
  if (!columns.every((column) => canEncodeDirectly(column, column.format, settings))) return undefined;
  const times = outputs.filter((_, i) => columns[i]!.type === 'timestamptz' && columns[i]!.format === 'text');
  const zone = times.length > 0 ? await context.zoneOffsets() : undefined;
  if (
    zone &&
    !(await Promise.all(times.map((position) => staysInEra(source, source.columns[position]!)))).every(Boolean)
  )
    return undefined;

  const pick = (origins: readonly Origin[]): Origin[] => outputs.map((position) => origins[position]!);
  const { origins } = source;
  const layout: HitLayout = {
    framing: 'dataRow',
    columns,
    origins: typeof origins === 'function' ? (index) => pick(origins(index)) : pick(origins),
  };
  return streamOf(reader.hits(source, layout, zone), { offset, limit });
}
