import type { Node } from 'libpg-query';
import { bounds } from '../../catalog/probes.js';
import type { Column } from '../../catalog/table.js';
import { columnRef, operation } from '../../sql/nodes.js';
import { printSql } from '../../sql/printer.js';
import { clone, replace } from '../../sql/tree.js';
import { isConstant, referencesTo } from '../expressions.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { climb, parentsIn } from '../shapes/climb.js';
import { INTEGER_TYPES } from '../types.js';
import { either, every, exact, inexact, onRows, unsupported, type Match } from './match.js';
import { between, type Order } from './whole-numbers.js';

/**
 * An expression that never falls as its column grows passes a constant at one value of the column. PostgreSQL finds that
 * value by bisection, so its own arithmetic decides and no function needs an inverse.
 */

const DATE_WINDOW = { low: Date.UTC(1900, 0), high: Date.UTC(2200, 0) };
/** More than any zone's clocks have stepped back. */
const CLOCK_SLACK = 2n * 86_400_000n;
const SIDES: Record<string, readonly Order[]> = { '=': ['>=', '<='], '<>': ['<', '>'] };
const NO_BOUND = 'no bound on the column follows from it';

/** How many of a date's units make a millisecond. */
function resolutionOf({ copy }: Column): number {
  return copy?.type === 'date_nanos' ? 1000 : 1;
}

async function windowOf(scan: Scan, column: Column): Promise<{ low: number; high: number } | undefined> {
  if (column.type === 'timestamptz')
    return { low: DATE_WINDOW.low * resolutionOf(column), high: DATE_WINDOW.high * resolutionOf(column) };
  if (!INTEGER_TYPES.includes(column.type)) return undefined;
  const { min, max } = await scan.table.estimate(bounds, column);
  return Number.isSafeInteger(min - 1) && Number.isSafeInteger(max + 1) ? { low: min - 1, high: max + 1 } : undefined;
}

/** The least value in (low, high] from which on the test passes; it is never tried on either end. */
function bisection(test: Node, column: Column, { low, high }: { low: number; high: number }): string {
  const value =
    column.type === 'timestamptz'
      ? `timestamptz 'epoch' + middle * interval '${1000 / resolutionOf(column)} microseconds'`
      : `middle::pg_catalog.${column.type}`;
  return `(WITH RECURSIVE span(low, high) AS (
    SELECT (${low})::bigint, (${high})::bigint
    UNION ALL
    SELECT CASE WHEN passes THEN low ELSE middle END, CASE WHEN passes THEN middle ELSE high END
    FROM span, LATERAL (SELECT low + (high - low) / 2) AS half(middle), LATERAL (SELECT ${value}) AS probe(value),
      LATERAL (SELECT ${printSql(test)}) AS verdict(passes)
    WHERE high - low > 1
  ) SELECT pg_catalog.min(high)::pg_catalog.text FROM span)`;
}

export async function monotoneBound(
  scan: Scan,
  expression: Node,
  operator: string,
  constant: Node,
  planning: Planning,
): Promise<Match> {
  const [reference, ...others] = referencesTo(scan.range, expression);
  const column = others.length === 0 ? scan.columnOf(reference) : undefined;
  const window =
    column?.copy?.isSearchable &&
    !column.isArray &&
    isConstant(constant, planning.context) &&
    (await windowOf(scan, column));
  if (!window) return unsupported(NO_BOUND);
  const { top, shape } = await climb(reference!, parentsIn(expression), scan, planning);
  if (top !== expression || !shape.isMonotone) return unsupported(NO_BOUND);

  const bound = async (side: Order): Promise<Match> => {
    const test = operation(clone(expression), side === '>' || side === '<=' ? '>' : '>=', constant);
    replace(referencesTo(scan.range, test)[0]!, columnRef('probe', 'value'));
    const edge = Number((await planning.context.evaluate(bisection(test, column, window))) ?? NaN);
    const [sawFailure, sawPass] = [edge > window.low + 1, edge < window.high];
    const isLower = side === '>' || side === '>=';
    if (!(isLower ? sawFailure : sawPass)) return unsupported(NO_BOUND);
    const slack = shape.followsClockChanges ? CLOCK_SLACK * BigInt(resolutionOf(column)) : 0n;
    const query = isLower
      ? between(column.copy!, BigInt(edge) - slack, undefined)
      : between(column.copy!, undefined, BigInt(edge) - 1n + slack);
    return sawFailure && sawPass && !slack
      ? exact(query)
      : inexact(query, 'only a loose bound on the column follows from it');
  };
  const sides = await Promise.all((SIDES[operator] ?? [operator as Order]).map(bound));
  return onRows(scan, column, (operator === '<>' ? either : every)(sides));
}
