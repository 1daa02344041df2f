import type { SelectStmt, SortBy } from 'libpg-query';
import { constantOf } from './constants.js';
import type { PlanContext } from './context.js';

export interface RowWindow {
  readonly offset: number;
  readonly limit: number;
}

/** Undefined where PostgreSQL must decide, or raise its error. */
export async function windowOf(select: SelectStmt, context: PlanContext): Promise<RowWindow | undefined> {
  if (select.limitOption === 'LIMIT_OPTION_WITH_TIES') return undefined;
  const [offset, limit] = await Promise.all(
    [select.limitOffset, select.limitCount].map(async (node) => {
      const isAbsent = !node || ('A_Const' in node && node.A_Const.isnull);
      const text = isAbsent ? null : await constantOf(node, 'decimal', context);
      return text === null ? null : /^\d{1,15}$/.test(text ?? '') ? Number(text) : undefined;
    }),
  );
  return offset === undefined || limit === undefined ? undefined : { offset: offset ?? 0, limit: limit ?? Infinity };
}

export function directionOf({ sortby_dir, sortby_nulls }: SortBy): { isDescending: boolean; nullsFirst: boolean } {
  const isDescending = sortby_dir === 'SORTBY_DESC';
  return {
    isDescending,
    nullsFirst: sortby_nulls === 'SORTBY_NULLS_DEFAULT' ? isDescending : sortby_nulls === 'SORTBY_NULLS_FIRST',
  };
}
