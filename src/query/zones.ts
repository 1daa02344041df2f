import { LRUCache } from 'lru-cache';
import { ZONE_ERA } from '../planner/context.js';
import type { ZoneOffsets } from '../rows/contract.js';
import { quoteLiteral } from '../sql/quote.js';
import type { Evaluator } from './evaluator.js';

const UTC = /^(Etc\/)?(UTC|GMT|UCT|Universal|Zulu)$/i;

/** Finds the days on which the offset changes, and then the second. */
function historySql(toLocal: string): string {
  const offsetAt = (seconds: string): string =>
    `(date_part('epoch', to_timestamp(${seconds})${toLocal}) - (${seconds}))::int`;
  const [from, to] = [ZONE_ERA.from / 1000, ZONE_ERA.to / 1000];
  return `(WITH RECURSIVE span(low, high) AS (
      SELECT day, day + 86400 FROM generate_series(${from}::bigint, ${to}, 86400) AS day
      WHERE ${offsetAt('day')} <> ${offsetAt('day + 86400')}
    UNION ALL
      SELECT CASE WHEN same THEN middle ELSE low END, CASE WHEN same THEN high ELSE middle END
      FROM span, LATERAL (SELECT (low + high) / 2) AS half(middle),
        LATERAL (SELECT ${offsetAt('middle')} = ${offsetAt('low')}) AS verdict(same)
      WHERE high - low > 1
    ) SELECT json_build_object(
      'transitions', coalesce(array_agg(high ORDER BY high), '{}'),
      'offsets', ${offsetAt(String(from))} || array_agg(${offsetAt('high')} ORDER BY high))::text
    FROM span WHERE high - low = 1)`;
}

/** The histories of time zones, as the engine's own zone database has them. */
export class Zones {
  readonly #known = new LRUCache<string, ZoneOffsets>({ max: 1000 });

  /** Of the zone that `AT TIME ZONE name` means, or else of the session's. Absent for UTC. */
  async offsets(evaluator: Evaluator, sessionZone: string, name?: string): Promise<ZoneOffsets | undefined> {
    if (UTC.test(name ?? sessionZone)) return undefined;
    const toLocal = name === undefined ? '::timestamp' : ` AT TIME ZONE ${quoteLiteral(name)}`;
    // What an abbreviation means depends on the session's zone.
    const key = sessionZone + toLocal;
    if (!this.#known.has(key)) {
      const [json] = await evaluator.evaluate([historySql(toLocal)]);
      const { transitions, offsets } = JSON.parse(json!) as Record<keyof ZoneOffsets, number[]>;
      this.#known.set(key, { transitions: Float64Array.from(transitions), offsets: Int32Array.from(offsets) });
    }
    return this.#known.get(key);
  }
}
