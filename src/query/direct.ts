import { coverage } from '../catalog/audits.js';
import { bounds } from '../catalog/probes.js';
import { ZONE_ERA, type PlanContext } from '../planner/context.js';
import type { HitSource, Shortcut } from '../planner/plan.js';
import type { HitLayout, Origin } from '../rows/contract.js';
import { canEncodeDirectly } from '../rows/text-output.js';
import { formatAt, type Format, type RowStream } from '../sql/result.js';
import type { SourceReader } from './sources.js';
import { streamOf } from './streams.js';

async function staysInEra({ table }: HitSource, name: string): Promise<boolean> {
  const column = table.table.columnsByName.get(name);
  if (!column?.copy?.hasDocValues || !(await table.holds(coverage, column, (found) => found === 'whole'))) return false;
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
  const columns = outputs.map((position, i) => ({ ...source.columns[position]!, format: formatAt(formats, i) }));
  if (!columns.every((column) => canEncodeDirectly(column, column.format, settings))) return undefined;
  const times = columns.filter(({ type, format }) => type === 'timestamptz' && format === 'text');
  const zone = times.length > 0 ? await context.zoneOffsets() : undefined;
  if (zone && !(await Promise.all(times.map(({ name }) => staysInEra(source, name)))).every(Boolean)) return undefined;

  const pick = (origins: readonly Origin[]): Origin[] => outputs.map((position) => origins[position]!);
  const { origins } = source;
  const layout: HitLayout = {
    framing: 'dataRow',
    columns,
    origins: typeof origins === 'function' ? (index) => pick(origins(index)) : pick(origins),
  };
  return streamOf(reader.hits(source, layout, zone), { offset, limit });
}
