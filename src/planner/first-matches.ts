import type { SelectStmt } from 'libpg-query';
import { bigint } from '../sql/nodes.js';
import { hasSubquery } from './expressions.js';
import { runsByItself } from './filters/subqueries.js';
import { enclose, hold, readFirst } from './held-rows.js';
import type { Planning } from './planning.js';
import type { Scan } from './scan.js';

/**
 * Under a condition that only PostgreSQL can decide, a LIMIT may be met by the first documents or by none. A read that
 * suits one case is slow in the other, so the first are tried by themselves.
 */

const MIN_TRIED = 500;
const MARGIN = 2;

/** Says whether the first `rows` that pass now stand for the scan. `cut` makes the scan end after some documents. */
export async function holdFirstMatches(
  scan: Scan,
  select: SelectStmt,
  rows: number,
  cut: (documents: number) => Promise<void>,
  planning: Planning,
): Promise<boolean> {
  const { whereClause } = select;
  const pageSize = scan.table.live.pageSize();
  const query = enclose(scan, select, { whereClause, limitCount: bigint(rows), limitOption: 'LIMIT_OPTION_COUNT' });
  // PostgreSQL may turn a subquery into a join, which keeps no order.
  if (!query || hasSubquery(whereClause) || !runsByItself(query, planning)) return false;
  let [needed, tried] = [rows, Math.min(pageSize, Math.max(MIN_TRIED, MARGIN * rows))];
  while (needed < tried) {
    await cut(tried);
    const held = await readFirst(query, planning);
    if (!held) break;
    if (held.rowEstimate === rows || planning.context.rowsRead(held.plan) < tried) {
      hold(held, query, planning, scan.node);
      select.whereClause = undefined;
      return true;
    }
    // Going by the share that passed.
    needed = (tried * rows) / (held.rowEstimate + 0.5);
    tried = Math.min(pageSize, Math.ceil(MARGIN * needed));
  }
  scan.sort = scan.headStart = scan.limit = undefined;
  return false;
}
