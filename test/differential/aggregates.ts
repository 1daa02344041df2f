import { isNumber, pickColumn, type Column } from './columns.js';
import { condition } from './conditions.js';
import type { Dice } from './dice.js';
import { disguised, transformed } from './expressions.js';
import { optional, shrinksTo, sql, type Sql } from './sql.js';
import type { Field } from './world.js';

export interface Measure {
  sql: Sql;
  /** For a sum of floats, whose last digits depend on the order of its terms: how large a term can be. */
  magnitude?: number;
}

const largest = ({ pool }: Field) => Math.max(1, ...pool.map(({ text }) => Math.abs(Number(text))));

export function groupKey(dice: Dice, scope: Column[]): Sql {
  const column = dice.chance(0.3) ? pickColumn(dice, scope, 'date') : pickColumn(dice, scope);
  const bucketed = { date: 12, float: 6, integer: 4, string: 1, boolean: 0.3, ip: 0 }[column.field.kind];
  return dice.oneOf(
    [5, () => column.sql],
    [bucketed * 2, () => transformed(dice, column)],
    [0.5, () => sql`CASE WHEN ${condition(dice, scope, 0)} THEN 'yes' ELSE 'no' END`],
    [0.3, () => sql`coalesce(${column.sql}, ${disguised(dice, column)})`],
    [0.1, () => dice.pick(scope).sql],
  );
}

function total(dice: Dice, scope: Column[], filter: Sql): Measure {
  const column = pickColumn(dice, scope, 'integer', 'float');
  const other = pickColumn(dice, scope, 'integer', 'float');
  const value = column.sql;
  const fields = [column.field];
  let isFloat = false;
  const withOther = (expression: Sql) => (fields.push(other.field), expression);
  const term = dice.oneOf(
    [8, () => value],
    [1, () => sql`CAST(${value} AS numeric)`],
    [1, () => ((isFloat = true), sql`CAST(${value} AS double precision)`)],
    [2, () => sql`CASE WHEN ${condition(dice, scope, 0)} THEN ${value} ${dice.pick(['ELSE 0 ', 'ELSE 0.0 ', ''])}END`],
    [0.5, () => withOther(sql`CASE WHEN ${condition(dice, scope, 0)} THEN ${value} ELSE ${other.sql} END`)],
    [1, () => sql`${value} ${dice.pick(['* 2.5', '/ 4', '/ 3.0', '+ 1.0'])}`],
    [0.5, () => withOther(sql`${value} * 1.0 * ${other.sql}`)],
    [1, () => sql`coalesce(${value}, ${dice.pick(['0', '1', '-7', '0.5'])})${optional(dice.pick(['', '', ' * 1.5']))}`],
    // Which rows a product is computed for is open, so it must not overflow.
    [largest(column.field) < 1e8 ? 1 : 0, () => sql`${value} * ${dice.pick(['8', '-3', '0', '1000::bigint'])}`],
  );
  // Of equal numerics with different scales DISTINCT keeps whichever comes first, so it only gets bare columns.
  const argument = dice.chance(0.07) ? sql`DISTINCT ${value}` : shrinksTo(term, value);
  const call = sql`${dice.pick(['sum', 'sum', 'avg'])}(${argument})${filter}`;
  const isRounded = isFloat || fields.some(({ kind }) => kind === 'float');
  return {
    sql: call,
    magnitude: isRounded ? fields.reduce((product, field) => product * largest(field), 1) : undefined,
  };
}

export function measure(dice: Dice, scope: Column[]): Measure {
  const filter = dice.chance(0.12) ? optional(sql` FILTER (WHERE ${condition(dice, scope, 1)})`) : '';
  const column = pickColumn(dice, scope);
  const { sql: value, field } = column;
  const extreme = field.kind === 'boolean' ? dice.pick(['bool_and', 'bool_or']) : dice.pick(['min', 'max']);
  const isRanked = isNumber(field) || field.kind === 'date';
  const exact = () =>
    dice.oneOf<Sql>(
      [5, () => dice.pick(['count(*)', 'count(*)', 'count(1)', 'sum(1)'])],
      [2, () => sql`count(${dice.pick(scope).sql})`],
      [1.5, () => sql`count(DISTINCT ${dice.chance(0.7) ? value : transformed(dice, column)})`],
      [4, () => sql`${extreme}(${value})`],
      [isRanked ? 2 : 0, () => sql`${extreme}(${transformed(dice, column)})`],
      [0.7, () => sql`${extreme}(CASE WHEN ${condition(dice, scope, 0)} THEN ${value} END)`],
      [0.5, () => sql`count(CASE WHEN ${condition(dice, scope, 0)} THEN ${value} END)`],
      [
        1,
        () =>
          sql`${dice.pick(['sum', 'avg'])}(CASE WHEN ${condition(dice, scope, 0)} THEN 1 ELSE ${dice.pick(['0', '0.0', 'NULL'])} END)`,
      ],
      [0.2, () => sql`array_agg(DISTINCT ${value} ORDER BY ${value})`],
      [0.15, () => sql`percentile_disc(0.5) WITHIN GROUP (ORDER BY ${value})`],
      [0.1, () => sql`var_pop(${pickColumn(dice, scope, 'integer').sql})`],
    );
  return dice.chance(0.33) ? total(dice, scope, filter) : { sql: [exact(), filter] };
}

/** What groups are ranked by. */
export function ranking(dice: Dice, scope: Column[]): Sql {
  const { sql: value } = pickColumn(dice, scope, 'integer');
  return dice.pick(['count(*)', 'count(*)', sql`sum(${value})`, sql`sum(${value})`, sql`max(${value})`]);
}
