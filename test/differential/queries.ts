// Whole queries. Each has one right answer: where LIMIT cuts or order is compared, rows that tie are equal.
import { groupKey, measure, ranking, type Measure } from './aggregates.js';
import { constant, pickColumn } from './columns.js';
import { comparator, condition } from './conditions.js';
import { Dice } from './dice.js';
import { transformed, ZONES } from './expressions.js';
import type { Kind } from './fields.js';
import { direction, Sources, type Source } from './sources.js';
import { list, optional, optionals, shrinksTo, sql, type Sql } from './sql.js';
import type { World } from './world.js';

export interface Query {
  sql: Sql;
  zone: string;
  isOrdered?: boolean;
  /** By name, for the outputs that sum floats. */
  magnitudes?: Record<string, number | undefined>;
}

type Body = Omit<Query, 'zone'>;

/** Queries in a row share their zone, which saves setting it. */
const QUERIES_PER_ZONE = 20;

/** Outputs that shrinking drops from every clause at once. */
function named(prefix: string, expressions: Sql[]) {
  return expressions.map((expression, i) => {
    const [name, tag] = [`${prefix}${i + 1}`, {}];
    const part = (text: Sql) => optional(text, tag);
    return { name, part, expression: part(expression), item: part(sql`${expression} AS ${name}`) };
  });
}

class Generator {
  readonly sources;

  constructor(
    private readonly dice: Dice,
    world: World,
  ) {
    this.sources = new Sources(dice, world);
  }

  body(): Body {
    return this.dice.oneOf(
      [22, () => this.#rows()],
      [16, () => this.#sortedRows()],
      [4, () => this.#firstOfJoin()],
      [4, () => this.#rowsWithSubquery()],
      [2, () => this.#countOfSome()],
      [32, () => this.#groups()],
      [11, () => this.#buckets('date')],
      [5, () => this.#buckets('integer', 'float')],
      [6, () => this.#leadingGroups()],
      [5, () => this.#distinct()],
      [3, () => this.#windows()],
      [3, () => this.#groupsOfGroups()],
      [0.5, () => this.#mistake()],
    );
  }

  #from(source: Source, filteredShare = 0.45) {
    return sql`FROM ${source.sql}${this.sources.where(source, filteredShare)}`;
  }

  #limit(mayKeepTies = true): Sql {
    const { dice } = this;
    const count = dice.pick([0, 1, 1, 3, 3, 5, 10, 10, 25, 60, 20_000]);
    const limit = dice.oneOf<Sql>(
      [10, () => ` LIMIT ${count}`],
      [2, () => sql` LIMIT ${constant(dice, String(count), 'bigint')}`],
      [1, () => ` FETCH FIRST ${count} ROWS ${mayKeepTies && dice.chance(0.5) ? 'WITH TIES' : 'ONLY'}`],
      [0.5, () => dice.pick([' LIMIT ALL', ' LIMIT NULL', ' LIMIT 2.5'])],
    );
    return [optional(dice.chance(0.2) ? ` OFFSET ${dice.pick([0, 1, 1, 2, 8, 45])}` : ''), optional(limit)];
  }

  #outputs({ scope }: Source) {
    const { dice } = this;
    return dice.times(1, 3, () =>
      dice.chance(0.9) ? dice.pick(scope).sql : transformed(dice, pickColumn(dice, scope)),
    );
  }

  #rows(): Body {
    const source = this.sources.any();
    const outputs = source.alias && this.dice.chance(0.05) ? ['*'] : [source.scope[0]!.sql, ...this.#outputs(source)];
    return { sql: sql`SELECT ${list(optionals(outputs))} ${this.#from(source, source.alias ? 0.97 : 0.6)}` };
  }

  #sortedRows(): Body {
    const { dice } = this;
    const source = dice.chance(0.7) ? this.sources.table() : this.sources.any();
    const keys = named(
      'c',
      dice.times(1, 2, () => (dice.chance(0.9) ? pickColumn(dice, source.scope).sql : groupKey(dice, source.scope))),
    );
    const order = keys.map(({ name, part }) => part([name, direction(dice)]));
    const items = keys.map(({ item }) => item);
    if (source.unique && dice.chance(0.6)) {
      items.push(...optionals(this.#outputs(source)));
      order.push([source.unique, direction(dice)]);
    }
    if (dice.chance(0.12)) items.push(optional('count(*) OVER ()'));
    return {
      sql: sql`SELECT ${list(items)} ${this.#from(source)} ORDER BY ${list(order)}${this.#limit()}`,
      isOrdered: true,
    };
  }

  #firstOfJoin(): Body {
    const { dice } = this;
    const source = this.sources.lookup();
    const keys = named('c', [...dice.times(1, 2, () => pickColumn(dice, source.scope).sql), source.scope[0]!.sql]);
    const order = list(keys.map(({ name, part }) => part([name, direction(dice)])));
    return {
      sql: sql`SELECT ${list(keys.map(({ item }) => item))} ${this.#from(source, 0.2)} ORDER BY ${order}${this.#limit()}`,
      isOrdered: true,
    };
  }

  #rowsWithSubquery(): Body {
    const { dice, sources } = this;
    const source = dice.chance(0.5) ? sources.lateral() : sources.table(dice.pick(['dimension', 'others']));
    const values = source.alias
      ? dice.times(1, 2, () => sources.correlated(source.scope, pickColumn(dice, source.scope).field))
      : this.#outputs(source);
    return { sql: sql`SELECT ${list(optionals([source.scope[0]!.sql, ...values]))} ${this.#from(source, 0.2)}` };
  }

  /** Which rows a LIMIT without ORDER BY keeps is open, but not how many. */
  #countOfSome(): Body {
    const source = this.sources.any();
    return {
      sql: sql`SELECT count(*) FROM (SELECT ${list(this.#outputs(source))} ${this.#from(source)}${this.#limit(false)}) some_rows`,
    };
  }

  #grouping(keys: ReturnType<typeof named>): { clause: Sql; hasSets: boolean } {
    const expressions = keys.map(({ expression }) => expression);
    const plain = list(
      this.dice.chance(0.5) ? expressions : keys.map(({ name, part }) => part(name)),
      ', ',
      ' GROUP BY ',
    );
    if (keys.length === 0 || this.dice.chance(0.9)) return { clause: plain, hasSets: false };
    const sets = this.dice.pick([
      sql`ROLLUP (${list(expressions)})`,
      sql`CUBE (${list(expressions)})`,
      sql`GROUPING SETS (${list([...expressions, '()'])})`,
    ]);
    return { clause: shrinksTo(sql` GROUP BY ${sets}`, plain), hasSets: true };
  }

  #groups(): Body {
    const { dice } = this;
    const source = this.sources.any();
    const count = dice.pick([0, 1, 1, 1, 1, 2, 2, 3]);
    const keys = named(
      'g',
      dice.times(count, count, () => groupKey(dice, source.scope)),
    );
    const { clause, hasSets } = this.#grouping(keys);
    const measures: Measure[] = dice.times(1, 3, () => measure(dice, source.scope));
    if (hasSets) measures.push({ sql: sql`grouping(${list(keys.map(({ expression }) => expression))})` });
    if (dice.chance(0.05))
      measures.push({ sql: dice.pick(['sum(count(*)) OVER ()', 'rank() OVER (ORDER BY count(*))']) });
    const outputs = named(
      'm',
      measures.map((found) => found.sql),
    );
    const magnitudes = Object.fromEntries(outputs.map(({ name }, i) => [name, measures[i]!.magnitude]));
    const having = dice.chance(0.15)
      ? optional(sql` HAVING ${ranking(dice, source.scope)} ${comparator(dice)} ${dice.pick([0, 1, 2, 5, 20])}`)
      : '';
    const select = sql`SELECT ${list([...keys, ...outputs].map(({ item }) => item))} ${this.#from(source)}${clause}${having}`;
    if (hasSets || keys.length === 0 || dice.chance(0.6)) return { sql: select, magnitudes };
    const leading = outputs.filter(({ name }) => !magnitudes[name]).slice(0, dice.between(0, 1));
    const order = list(
      [...leading, ...keys].map(({ name, part }) => part([name, direction(dice)])),
      ', ',
      ' ORDER BY ',
    );
    return { sql: [select, order, dice.chance(0.6) ? this.#limit() : ''], magnitudes, isOrdered: true };
  }

  /** A chart's query, with little else in it that could keep the cluster from making the buckets. */
  #buckets(...kinds: Kind[]): Body {
    const { dice } = this;
    const source = this.sources.table();
    const column = pickColumn(dice, source.scope, ...kinds);
    const keys = named(
      'g',
      dice.times(1, dice.pick([1, 1, 2]), () => transformed(dice, column)),
    );
    const where = dice.chance(0.25) ? optional(sql` WHERE ${condition(dice, [column], 1)}`) : '';
    const items = list([...keys.map(({ item }) => item), 'count(*)', optional(sql`sum(${source.unique!})`)]);
    return { sql: sql`SELECT ${items} FROM ${source.sql}${where}${this.#grouping(keys).clause}` };
  }

  #leadingGroups(): Body {
    const { dice } = this;
    const source = this.sources.table();
    const key = pickColumn(dice, source.scope, 'string', 'integer').sql;
    const { sql: further, magnitude } = measure(dice, source.scope);
    const items = list([
      key,
      sql`${ranking(dice, source.scope)} AS m1`,
      optional(dice.chance(0.3) ? sql`${further} AS m2` : ''),
    ]);
    const order = sql`m1 DESC${dice.pick(['', ' NULLS LAST'])}, 1${direction(dice)}`;
    return {
      sql: sql`SELECT ${items} ${this.#from(source)} GROUP BY 1 ORDER BY ${order}${this.#limit()}`,
      magnitudes: { m2: magnitude },
      isOrdered: true,
    };
  }

  #distinct(): Body {
    const { dice } = this;
    const source = this.sources.any();
    const keys = named(
      'c',
      dice.times(1, 2, () => groupKey(dice, source.scope)),
    );
    const rest = sql`${list(keys.map(({ item }) => item))} ${this.#from(source)}`;
    const order = list(keys.map(({ name, part }) => part([name, direction(dice)])));
    return dice.oneOf<Body>(
      [3, () => ({ sql: sql`SELECT DISTINCT ${rest}` })],
      [2, () => ({ sql: sql`SELECT DISTINCT ${rest} ORDER BY ${order}${this.#limit()}`, isOrdered: true })],
      [1, () => ({ sql: sql`SELECT DISTINCT ON (c1) ${rest} ORDER BY ${order}${this.#limit()}`, isOrdered: true })],
    );
  }

  #windows(): Body {
    const { dice } = this;
    const source = this.sources.table();
    const [partition, sorted, summed] = [
      pickColumn(dice, source.scope),
      pickColumn(dice, source.scope),
      pickColumn(dice, source.scope, 'integer'),
    ];
    const isRank = dice.chance(0.25);
    const call = isRank
      ? dice.pick(['rank()', 'dense_rank()'])
      : dice.pick([
          'row_number()',
          'count(*)',
          sql`sum(${summed.sql})`,
          sql`${dice.pick(['lag', 'lead'])}(${summed.sql}${dice.pick(['', ', 2', ', -1'])})`,
        ]);
    const window = sql`${call} OVER (${optional(sql`PARTITION BY ${partition.sql} `)}ORDER BY ${sorted.sql}${direction(dice)}${isRank ? '' : sql`, ${source.unique!}`})`;
    const inner = sql`SELECT ${source.unique!}, ${partition.sql} AS p, ${window} AS w ${this.#from(source)}`;
    if (dice.chance(0.4)) return { sql: sql`${inner} ORDER BY 1${this.#limit()}`, isOrdered: true };
    const scope = [
      { sql: 'id', field: source.scope[0]!.field },
      { sql: 'p', field: partition.field },
    ];
    return { sql: sql`SELECT * FROM (${inner}) ranked WHERE ${dice.pick(['w <= 2', condition(dice, scope, 1)])}` };
  }

  /** A condition above a grouping may go below it only if it is on the keys, and there are no grouping sets. */
  #groupsOfGroups(): Body {
    const { dice } = this;
    const source = this.sources.any();
    const key = pickColumn(dice, source.scope);
    const grouping = dice.pick([key.sql, key.sql, sql`ROLLUP (${key.sql})`]);
    const inner = sql`SELECT ${key.sql} AS g, ${ranking(dice, source.scope)} AS m ${this.#from(source)} GROUP BY ${grouping}`;
    const where = dice.pick([condition(dice, [{ sql: 'g', field: key.field }], 1), 'm > 2']);
    const outputs = dice.pick(['*', 'g', 'count(*)', 'count(g), max(m), sum(m)']);
    return { sql: sql`SELECT ${outputs} FROM (${inner}) grouped${optional(sql` WHERE ${where}`)}` };
  }

  /** Errors that do not depend on which rows are looked at. */
  #mistake(): Body {
    const rest = this.dice.pick([
      "WHERE n = 'many'",
      'WHERE k = 1',
      "WHERE ts > '2024-02-30'",
      'WHERE absent',
      'GROUP BY k',
      'LIMIT -1',
      'OFFSET -1',
      'WHERE n = 1 / 0',
    ]);
    return { sql: sql`SELECT id FROM ${this.sources.table().sql} ${rest}` };
  }
}

export function generateQuery(world: World, number: number): Query {
  const generator = new Generator(new Dice(world.seed, number + 1), world);
  const body = generator.body();
  const zone = new Dice(world.seed, -1 - Math.floor(number / QUERIES_PER_ZONE)).pick(['UTC', ...ZONES]);
  return { ...body, zone, sql: list([list(generator.sources.ctes, ', ', 'WITH '), body.sql], ' ') };
}
