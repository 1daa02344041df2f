import { comparand, constant, nearbyText, network, pickColumn, sampleOf, type Column } from './columns.js';
import type { Dice } from './dice.js';
import { disguised, transformFor, typedSample } from './expressions.js';
import { list, optionals, shrinksTo, sql, type Sql } from './sql.js';
import type { Field } from './world.js';

export const comparator = (dice: Dice) => dice.pick(['=', '=', '<>', '<', '<=', '>', '>=']);
export const maybeNot = (dice: Dice) => (dice.chance(0.3) ? 'NOT ' : '');

function compare(dice: Dice, left: Sql, right: () => Sql): Sql {
  return dice.oneOf(
    [6, () => sql`${left} ${comparator(dice)} ${right()}`],
    [1, () => sql`${right()} ${comparator(dice)} ${left}`],
    [1.5, () => sql`${left} ${maybeNot(dice)}BETWEEN ${dice.chance(0.5) ? 'SYMMETRIC ' : ''}${right()} AND ${right()}`],
    [1, () => sql`${left} IS ${dice.pick(['', 'NOT '])}DISTINCT FROM ${right()}`],
    [2, () => sql`${left} ${maybeNot(dice)}IN (${list(optionals(dice.times(1, 4, right)))})`],
  );
}

function arrayConstant(dice: Dice, field: Field, most: number): Sql {
  const type = `${field.sqlType}[]`;
  if (dice.chance(0.03)) return constant(dice, null, type);
  const texts = dice.times(dice.chance(0.1) ? 0 : 1, most, () => (dice.chance(0.06) ? null : nearbyText(dice, field)));
  if (dice.chance(0.5))
    return sql`ARRAY[${list(optionals(texts.map((text) => constant(dice, text, field.sqlType))))}]::${type}`;
  const elements = texts.map((text) => (text === null ? 'NULL' : `"${text.replace(/["\\]/g, '\\$&')}"`));
  return constant(dice, `{${elements.join()}}`, type);
}

const REGEX_TAILS = ['', '', '', '', '.', '.*', '.+', '|api', '[0-9]+', '\\w?', '(a|)', 'x{0,2}'];

function pattern(dice: Dice, { sql: column, field }: Column): Sql {
  const letters = Array.from(sampleOf(dice, field));
  const [start, end] = [dice.pick([0, 0, 1, 2]), letters.length - dice.pick([0, 0, 1, 2])];
  const cased = dice.pick([
    (s: string) => s,
    (s: string) => s,
    (s: string) => s.toLowerCase(),
    (s: string) => s.toUpperCase(),
  ]);
  const part = cased(letters.slice(dice.chance(0.1) ? -7 : start, end).join(''));
  const subject = dice.chance(0.2) ? sql`${dice.pick(['lower', 'lower', 'upper'])}(${column})` : column;
  const like = () => {
    const escaped = Array.from(part, (letter) => {
      if (dice.chance(0.08) && part.length < 30) return dice.pick(['_', '%']);
      return letter === '\\' || dice.chance(/[%_]/.test(letter) ? 0.7 : 0.02) ? `\\${letter}` : letter;
    });
    return constant(dice, dice.pick(['', '%', '%', '_']) + escaped.join('') + dice.pick(['', '%', '%', '%', '_']));
  };
  const regex = () => {
    const body = part.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&') + dice.pick(REGEX_TAILS);
    const group = dice.pick([body, body, `(${body})`, `(?:${body}|api)`, `(${body})+`]);
    return constant(dice, dice.pick(['', '', '^', '^', '(?i)']) + group + dice.pick(['', '$']));
  };
  return dice.oneOf(
    [6, () => sql`${subject} ${maybeNot(dice)}${dice.pick(['LIKE', 'ILIKE'])} ${like()}`],
    [0.4, () => sql`${subject} LIKE ${constant(dice, `${part}#%%`)} ESCAPE '#'`],
    [0.4, () => sql`${subject} LIKE ${dice.pick(['ANY', 'ALL'])} (ARRAY[${like()}, ${like()}])`],
    [2, () => sql`${subject} ${dice.pick(['~', '~', '~*', '!~', '!~*'])} ${regex()}`],
    [0.5, () => sql`starts_with(${subject}, ${constant(dice, part)})`],
    [0.5, () => sql`strpos(${subject}, ${constant(dice, part)}) ${dice.pick(['> 0', '= 0', '= 1', '> 1'])}`],
    [0.3, () => sql`${subject} ^@ ${constant(dice, part)}`],
    [1, () => compare(dice, sql`lower(${column})`, () => constant(dice, sampleOf(dice, field).toLowerCase()))],
  );
}

function onArray(dice: Dice, { sql: array, field }: Column): Sql {
  const value = () => constant(dice, nearbyText(dice, field), field.sqlType);
  const operator = dice.pick(['&&', '&&', '@>', '@>', '<@', '=']);
  return dice.oneOf(
    [3, () => sql`${value()} ${comparator(dice)} ${dice.pick(['ANY', 'ANY', 'ALL'])} (${array})`],
    [2, () => sql`${array} ${operator} ${arrayConstant(dice, field, 3)}`],
    [1, () => sql`${arrayConstant(dice, field, 3)} ${operator} ${array}`],
    [1, () => sql`${array} IS ${maybeNot(dice)}NULL`],
    [0.5, () => sql`${array}[1] ${comparator(dice)} ${value()}`],
    [0.5, () => sql`cardinality(${array}) > 1`],
  );
}

function onRows(dice: Dice, all: Column[]): Sql {
  const columns = all.filter(({ field }) => !field.isArray);
  const samples = columns.map(({ field }) => typedSample(dice, field));
  return sql`ROW(${list(columns.map((column) => column.sql))}) ${comparator(dice)} ROW(${samples.join()})`;
}

function onAge(dice: Dice, { sql: time, field }: Column): Sql {
  const origin = typedSample(dice, field);
  const age = dice.chance(0.5) ? sql`${origin} - ${time}` : sql`${time} - ${origin}`;
  const lengths = ['0', '1 day', '-1 mon 3 days', '1 year', '-90 min', '0.0005 s'];
  return compare(dice, sql`(${age})`, () => `interval '${dice.pick(lengths)}'`);
}

function predicate(dice: Dice, scope: Column[]): Sql {
  const column = dice.pick(scope);
  const { sql: value, field } = column;
  if (field.isArray) return onArray(dice, column);
  const onExpression = () => {
    const transform = transformFor(dice, field);
    return compare(dice, transform(value), () => transform(typedSample(dice, field)));
  };
  const quantified = () =>
    dice.pick(['= ANY', '= ANY', '<> ALL', '<> ALL', `${comparator(dice)} ANY`, `${comparator(dice)} ALL`]);
  return dice.oneOf<Sql>(
    [8, () => compare(dice, value, () => comparand(dice, field))],
    [1.5, () => sql`${value} ${quantified()} (${arrayConstant(dice, field, dice.chance(0.05) ? 150 : 5)})`],
    [field.gaps > 0 ? 2 : 0.4, () => sql`${value} IS ${dice.pick(['', 'NOT '])}NULL`],
    [field.kind === 'string' ? 1 : 4, onExpression],
    [field.kind === 'date' ? 1 : 0, () => onAge(dice, column)],
    [0.4, () => sql`${value} ${comparator(dice)} ${pickColumn(dice, scope, field.kind).sql}`],
    [1, () => compare(dice, disguised(dice, column), () => typedSample(dice, field))],
    [0.5, () => onRows(dice, [column, dice.pick(scope)])],
    [0.2, () => sql`${value} = coalesce(${dice.chance(0.5) ? 'NULL' : typedSample(dice, field)}, ${value})`],
    [0.3, () => compare(dice, sql`${value}::text`, () => `${typedSample(dice, field)}::text`)],
    [
      0.3,
      () => sql`${value} ${maybeNot(dice)}IN (VALUES (${typedSample(dice, field)}), (${typedSample(dice, field)}))`,
    ],
    [0.2, () => dice.pick(['true', 'false', 'NULL::boolean', '1 = 1', 'now() IS NULL'])],
    [field.kind === 'string' ? 7 : 0, () => pattern(dice, column)],
    [field.kind === 'boolean' ? 10 : 0, () => value],
    [field.kind === 'ip' ? 5 : 0, () => sql`${value} ${dice.pick(['<<', '<<=', '>>=', '&&'])} ${network(dice)}`],
    [field.kind === 'ip' ? 1 : 0, () => sql`${network(dice)} ${dice.pick(['>>', '>>='])} ${value}`],
  );
}

export function condition(dice: Dice, scope: Column[], depth = 2): Sql {
  if (depth === 0 || dice.chance(0.6)) return sql`(${predicate(dice, scope)})`;
  const [a, b] = [condition(dice, scope, depth - 1), condition(dice, scope, depth - 1)];
  return dice.oneOf(
    [3, () => shrinksTo(sql`(${a} OR ${b})`, a, b)],
    [1.5, () => shrinksTo(sql`(${a} AND ${b})`, a, b)],
    [2.5, () => shrinksTo(sql`(NOT ${a})`, a)],
    [1, () => shrinksTo(sql`(${a} IS ${dice.pick(['', 'NOT '])}${dice.pick(['TRUE', 'FALSE', 'UNKNOWN'])})`, a)],
    [0.2, () => shrinksTo(sql`(CASE WHEN ${a} THEN ${b} ELSE true END)`, a, b)],
  );
}

export const whereClause = (conditions: Sql[]) => list(optionals(conditions), ' AND ', ' WHERE ');
