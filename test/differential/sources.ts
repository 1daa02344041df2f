// FROM clauses, and the subqueries of WHERE.
import { ranking } from './aggregates.js';
import { constant, isNumber, nearbyText, pickColumn, type Column } from './columns.js';
import { comparator, condition, maybeNot, whereClause } from './conditions.js';
import type { Dice } from './dice.js';
import { disguised } from './expressions.js';
import { list, optional, shrinksTo, sql, table, type Sql } from './sql.js';
import type { Field, World } from './world.js';

export interface Source {
  sql: Sql;
  scope: Column[];
  /** A column that no two rows share. */
  unique?: Sql;
  /** Only for a plain table, whose `*` is in a known order. */
  alias?: string;
}

const ALWAYS_USED = ['id', 'k', 'n', 'ts'];
const nameOf = ({ name }: Field) => (name.includes('.') ? `"${name}"` : name);
const columnOf = (scope: Column[], field: Field) => scope.find((column) => column.field === field)!;

export const direction = (dice: Dice) =>
  optional(dice.pick(['', '', ' DESC', ' DESC', ' NULLS FIRST', ' DESC NULLS LAST']));

/** Builds the sources of one query, all with the same few columns. */
export class Sources {
  readonly ctes: Sql[] = [];
  readonly #fields: Field[];
  #aliases = 0;

  constructor(
    private readonly dice: Dice,
    world: World,
  ) {
    const others = world.fields.filter(({ name }) => !ALWAYS_USED.includes(name));
    this.#fields = [...world.fields.filter(({ name }) => ALWAYS_USED.includes(name)), ...dice.sample(others, 5)];
  }

  table(name = 'facts'): Source {
    const source = this.#named(table(name));
    return { ...source, unique: source.scope[0]!.sql };
  }

  any(): Source {
    return this.dice.oneOf(
      [6, () => this.table()],
      [2, () => this.#derived('facts')],
      [3, () => this.#join()],
      [0.7, () => this.#rangeJoin()],
    );
  }

  /** A table with another joined to it, whose columns follow its own in the scope. */
  lookup(): Source {
    const { dice } = this;
    const first = this.table();
    const pair = this.#pair(first, this.table(dice.pick(['dimension', 'dimension', 'others'])));
    return { ...pair, scope: pair.scope.slice(0, dice.chance(0.7) ? first.scope.length : undefined) };
  }

  /** A subquery of one value, which is like the field's, for each row of a scope. */
  correlated(scope: Column[], field: Field): Sql {
    const { dice } = this;
    const source = this.table(dice.pick(['facts', 'facts', 'others']));
    const value = columnOf(source.scope, field).sql;
    const rows = this.#tiedRows(source, scope);
    const extreme = field.kind === 'boolean' ? 'bool_or' : dice.pick(['min', 'max']);
    return dice.oneOf(
      [3, () => sql`(SELECT ${extreme}(${value}) ${rows})`],
      [
        field.kind === 'integer' ? 4 : 0,
        () =>
          sql`(SELECT ${dice.pick([ranking(dice, source.scope), sql`avg(${value})`])}${dice.pick(['', ' * 1.5'])} ${rows})`,
      ],
      [1, () => sql`(SELECT ${value} ${rows}${this.#firstRows(source, 1)})`],
    );
  }

  /** Each row of a small table with the first of the rows that are tied to it. */
  lateral(): Source {
    const { dice } = this;
    const [outer, inner] = [this.table('dimension'), this.table()];
    const items = list(inner.scope.map((column) => column.sql));
    const first = this.#named(
      sql`(SELECT ${items} ${this.#tiedRows(inner, outer.scope)}${this.#firstRows(inner, dice.pick([1, 1, 2]))})`,
    );
    return {
      sql: sql`${outer.sql} ${dice.pick(['', 'LEFT '])}JOIN LATERAL ${first.sql} ON true`,
      scope: [...first.scope, ...outer.scope],
    };
  }

  /** A WHERE clause for about this share of the calls, now and then with a subquery. */
  where({ scope }: Source, share: number): Sql {
    const { dice } = this;
    const conditions = dice.chance(share) ? dice.times(1, dice.pick([1, 1, 2]), () => condition(dice, scope)) : [];
    return whereClause(dice.chance(0.1) ? [...conditions, this.#subqueryCondition(scope)] : conditions);
  }

  #named(relation: Sql, fields = this.#fields): Source {
    const alias = `r${++this.#aliases}`;
    return {
      sql: sql`${relation} ${alias}`,
      alias,
      scope: fields.map((field) => ({ sql: `${alias}.${nameOf(field)}`, field })),
    };
  }

  #select(source: Source, tags: object[], modifier = '') {
    const { dice } = this;
    const items = this.#fields.map((field, i) => {
      const column = dice.pick(source.scope.filter((candidate) => candidate.field === field));
      return optional(dice.chance(0.08) ? sql`${disguised(dice, column)} AS ${nameOf(field)}` : column.sql, tags[i]);
    });
    return sql`SELECT ${modifier}${list(items)} FROM ${source.sql}${this.where(source, 0.3)}`;
  }

  #derived(name: string): Source {
    const { dice } = this;
    const tags = this.#fields.map(() => ({}));
    const plain = () => this.#select(this.table(name), tags);
    const limited = () => {
      const source = this.table(name);
      const order = list([optional([pickColumn(dice, source.scope).sql, direction(dice)]), source.unique!]);
      return sql`${this.#select(source, tags)} ORDER BY ${order} LIMIT ${dice.pick([1, 3, 5, 20])}`;
    };
    const combined = () => {
      const [left, right] = [plain(), this.#select(this.table(dice.pick(['facts', 'others', 'dimension'])), tags)];
      const operator = dice.pick(['UNION ALL', 'UNION ALL', 'UNION ALL', 'UNION', 'EXCEPT', 'INTERSECT']);
      return shrinksTo(sql`${left} ${operator} ${right}`, left, right);
    };
    const body = dice.oneOf(
      [5, plain],
      [1, limited],
      [2.5, combined],
      [0.5, () => this.#select(this.table(name), tags, 'DISTINCT ')],
      [0.7, () => this.#select(this.#derived(name), tags)],
      [name === 'facts' ? 0.7 : 0, () => this.#select(this.#pair(this.table(), this.table('dimension')), tags)],
    );
    let relation = sql`(${body})`;
    if (dice.chance(0.3)) {
      const [cte, tag] = [`cte${this.ctes.length + 1}`, {}];
      this.ctes.push(
        optional(sql`${cte} AS ${dice.pick(['', '', 'MATERIALIZED ', 'NOT MATERIALIZED '])}(${body})`, tag),
      );
      relation = { kind: 'choice', tag, options: [cte, relation] };
    }
    return { ...this.#named(shrinksTo(relation, table(name))), alias: undefined };
  }

  #joinField() {
    const named = this.dice.pick(['k', 'k', 'n', 'id', undefined]);
    return (
      this.#fields.find(({ name }) => name === named) ?? this.dice.pick(this.#fields.filter(({ isArray }) => !isArray))
    );
  }

  /** The first few groups of a table by some measure, as a table of one column. */
  #leaders(field: Field): Sql {
    const { dice } = this;
    const source = this.table(dice.pick(['facts', 'facts', 'others']));
    const order = sql`${ranking(dice, source.scope)} ${dice.pick(['DESC', 'DESC NULLS LAST', 'ASC'])}, 1`;
    return sql`SELECT ${columnOf(source.scope, field).sql} FROM ${source.sql}${this.where(source, 0.3)} GROUP BY 1 ORDER BY ${order} LIMIT ${dice.between(1, 4)}`;
  }

  #pair(first: Source, second: Source, field = this.#joinField()): Source {
    const { dice } = this;
    const [left, right] = dice.chance(0.75) ? [first, second] : [second, first];
    const kind = dice.pick(['', '', '', 'LEFT ', 'LEFT ', 'RIGHT ', 'FULL ']);
    const join = sql`${left.sql} ${optional(kind)}JOIN ${right.sql}`;
    const scope = [...first.scope, ...second.scope];
    if (dice.chance(0.2))
      return { sql: sql`${join} USING (${nameOf(field)})`, scope: [...scope, { sql: nameOf(field), field }] };
    const near = dice.chance(0.15) ? pickColumn(dice, first.scope, field.kind) : columnOf(first.scope, field);
    const operator = kind !== 'FULL ' && dice.chance(0.15) ? 'IS NOT DISTINCT FROM' : '=';
    const further = dice.chance(0.25) ? optional(sql` AND ${condition(dice, scope, 1)}`) : '';
    return { sql: sql`${join} ON ${near.sql} ${operator} ${columnOf(second.scope, field).sql}${further}`, scope };
  }

  #join(): Source {
    const { dice } = this;
    const side = (name: string) => (dice.chance(0.75) ? this.table(name) : this.#derived(name));
    const field = this.#joinField();
    const second = dice.oneOf(
      [5, () => side('dimension')],
      [2, () => side('others')],
      [2, () => this.#named(sql`(${this.#leaders(field)})`, [field])],
    );
    const pair = this.#pair(side('facts'), second, field);
    if (dice.chance(0.88)) return pair;
    const [scope, third] = [pair.scope.filter((column) => column.sql !== nameOf(field)), this.table('dimension')];
    const shared = this.#joinField();
    const on = sql`${columnOf(dice.chance(0.5) ? scope : scope.toReversed(), shared).sql} = ${columnOf(third.scope, shared).sql}`;
    return {
      sql: [pair.sql, optional(sql` ${dice.pick(['', 'LEFT ', 'RIGHT '])}JOIN ${third.sql} ON ${on}`)],
      scope: [...scope, ...third.scope],
    };
  }

  #tiedRows(source: Source, outer: Column[]): Sql {
    const { dice } = this;
    const tie = (field: Field) =>
      sql`${columnOf(source.scope, field).sql} ${dice.chance(0.9) ? '=' : comparator(dice)} ${columnOf(outer, field).sql}`;
    const further = dice.times(0, 1, () =>
      dice.chance(0.3) ? tie(this.#joinField()) : condition(dice, source.scope, 0),
    );
    return sql`FROM ${source.sql}${whereClause([tie(this.#joinField()), ...further])}`;
  }

  #firstRows({ scope, unique }: Source, count: number): Sql {
    const { dice } = this;
    const key = pickColumn(dice, scope, 'date', 'integer', 'float').sql;
    return sql` ORDER BY ${key}${direction(dice)}, ${unique!} LIMIT ${count}${dice.chance(0.15) ? ' OFFSET 1' : ''}`;
  }

  /** A few values like the field's, as a table of the column `v`. */
  #values(field: Field): Sql {
    const { dice } = this;
    const value = () => constant(dice, dice.chance(0.1) ? null : nearbyText(dice, field), field.sqlType);
    const start = value();
    const [span, step] = field.kind === 'date' ? ["interval '2 days'", "interval '1 day'"] : ['6.0', '2'];
    return dice.oneOf(
      [2, () => sql`(VALUES ${list(dice.times(1, 4, () => sql`(${value()})`))})`],
      [1, () => sql`unnest(ARRAY[${list(dice.times(1, 3, value))}])`],
      [
        field.kind === 'date' || field.kind === 'integer' ? 2 : 0,
        () => sql`generate_series(${start}, ${start} + ${span}, ${step})`,
      ],
      [1, () => sql`(SELECT ${nameOf(field)} FROM ${table('dimension')})`],
    );
  }

  #rangeJoin(): Source {
    const { dice } = this;
    const facts = this.table();
    const { sql: near, field } = dice.chance(0.4)
      ? pickColumn(dice, facts.scope, 'date')
      : pickColumn(dice, facts.scope);
    const alias = `r${++this.#aliases}`;
    const far = `${alias}.v`;
    const width = field.kind === 'date' ? "interval '1 day'" : '2.0';
    const on = dice.oneOf(
      [2, () => sql`${near} = ${far}`],
      [1, () => sql`${far} ${comparator(dice)} ${near}`],
      [field.kind === 'date' || isNumber(field) ? 3 : 0, () => sql`${near} >= ${far} AND ${near} < ${far} + ${width}`],
    );
    const [left, right] = dice.sample([facts.sql, sql`${this.#values(field)} ${alias}(v)`], 2);
    return {
      sql: sql`${left!} ${optional(dice.pick(['', 'LEFT ', 'RIGHT ']))}JOIN ${right!} ON ${on}`,
      scope: facts.scope,
    };
  }

  #rowMembership(scope: Column[]): Sql {
    const fields = [this.#joinField(), this.#joinField()];
    const source = this.table(this.dice.pick(['facts', 'dimension']));
    const row = (columns: Column[]) => list(fields.map((field) => columnOf(columns, field).sql));
    return sql`(${row(scope)}) ${maybeNot(this.dice)}IN (SELECT ${row(source.scope)} FROM ${source.sql} WHERE ${source.unique!} < 6)`;
  }

  #subqueryCondition(scope: Column[]): Sql {
    const { dice } = this;
    const field = this.#joinField();
    const source = this.table(dice.pick(['dimension', 'dimension', 'others']));
    const [outer, inner] = [columnOf(scope, field).sql, columnOf(source.scope, field).sql];
    const where = whereClause(dice.times(0, 1, () => condition(dice, source.scope, 1)));
    const correlated = sql`FROM ${source.sql} WHERE ${inner} = ${outer}${optional(sql` AND ${condition(dice, [...source.scope, ...scope], 0)}`)}`;
    return dice.oneOf(
      [4, () => sql`${outer} ${maybeNot(dice)}IN (SELECT ${inner} FROM ${source.sql}${where})`],
      [2, () => sql`${outer} ${maybeNot(dice)}IN (${this.#leaders(field)})`],
      [
        1,
        () =>
          sql`${outer} ${comparator(dice)} ${dice.pick(['ANY', 'ALL'])} (SELECT ${inner} FROM ${source.sql}${where})`,
      ],
      [3, () => sql`${maybeNot(dice)}EXISTS (SELECT 1 ${correlated})`],
      [2, () => this.#rowMembership(scope)],
      [3, () => sql`${outer} ${comparator(dice)} ${this.correlated(scope, field)}`],
      [1, () => sql`(SELECT count(*) ${correlated}) ${comparator(dice)} 1`],
      [1, () => sql`${outer} ${comparator(dice)} (SELECT ${inner} FROM ${source.sql}${where} ORDER BY 1 LIMIT 1)`],
    );
  }
}
