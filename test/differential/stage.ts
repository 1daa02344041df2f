// A world loaded into the cluster and into PostgreSQL, with a connection for each of the three answers.
import pg from 'pg';
import { cluster, oracleUrl } from '../support/services.js';
import { ask, differenceBetween, type Difference } from './answers.js';
import type { Query } from './queries.js';
import { render, type Choices } from './sql.js';
import { sourceOf, type Index, type World } from './world.js';

export interface Servers {
  usual: string;
  smallPages: string;
}

export interface Mismatch extends Difference {
  pushdown: 'on' | 'off';
}

const ANSWER_TIMEOUT_MS = 120_000;
let stages = 0;

async function connect(url: string, setUp: string) {
  const client = new pg.Client({ connectionString: url, query_timeout: ANSWER_TIMEOUT_MS });
  await client.connect();
  await client.query(setUp);
  return client;
}

async function loadIndex(name: string, { settings, properties, segments, documents }: Index) {
  await cluster('PUT', name, {
    settings: { number_of_replicas: 0, 'translog.durability': 'async', refresh_interval: -1, ...settings },
    mappings: { properties },
  });
  const write = (id: string | number, i: number) => `{"index":{"_id":"${id}"}}\n${sourceOf(documents[i]!)}\n`;
  const batches = Array.from({ length: segments }, (_, segment) =>
    documents.map((_, i) => (i % segments === segment ? write(i, i) : '')).join(''),
  );
  if (segments > 1 && documents.length > 0) {
    // A deleted document stays in its segment's terms and statistics.
    batches[0] += write('deleted', 0);
    batches[1] += '{"delete":{"_id":"deleted"}}\n';
  }
  for (const batch of batches.filter(Boolean)) await cluster('POST', `${name}/_bulk?refresh=true`, batch);
}

async function loadOracle(oracle: pg.Client, name: string, { fields }: World, indices: Index[]) {
  const documents = indices.flatMap((index) => index.documents);
  const columns = fields
    .map((field) => ({ ...field, isArray: documents.some((document) => document[field.name]?.texts[1] !== undefined) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const rows = documents.map((document) =>
    Object.fromEntries(
      columns.map(({ name, isArray }) => {
        const texts = document[name]?.texts ?? [];
        return [name, isArray && texts.length > 0 ? texts : texts[0]];
      }),
    ),
  );
  const definitions = columns.map(({ name, sqlType, isArray }) => `"${name}" ${sqlType}${isArray ? '[]' : ''}`);
  await oracle.query(`CREATE TEMPORARY TABLE "${name}" (${definitions.join()})`);
  await oracle.query(`INSERT INTO "${name}" SELECT * FROM json_populate_recordset(NULL::"${name}", $1)`, [
    JSON.stringify(rows),
  ]);
  await oracle.query(`ANALYZE "${name}"`);
}

export class Stage {
  readonly #prefix = `differential_${process.pid}_${++stages}_`;
  #clients: pg.Client[] = [];
  #zone = '';

  private constructor(readonly world: World) {}

  /** Loads the world for as long as `use` takes. */
  static async with<T>(servers: Servers, world: World, use: (stage: Stage) => Promise<T>) {
    const stage = new Stage(world);
    try {
      await stage.#open(servers);
      return await use(stage);
    } finally {
      await Promise.all(stage.#clients.map((client) => client.end()));
      await cluster('DELETE', `${world.indices.map((_, i) => stage.#indexName(i)).join()}?ignore_unavailable=true`);
    }
  }

  async compare(query: Query, choices: Choices = new Map()) {
    if (query.zone !== this.#zone)
      await Promise.all(this.#clients.map((client) => client.query(`SET TimeZone = '${query.zone}'`)));
    this.#zone = query.zone;
    const statement = render(query.sql, choices, (table) => this.#tableName(table));
    const [expected, on, off] = await Promise.all(this.#clients.map((client) => ask(client, statement)));
    // What is wrong without pushdown is the more basic fault.
    const [mismatch] = Object.entries({ off, on }).flatMap(([pushdown, actual]) => {
      const difference = differenceBetween(expected!, actual!, query);
      return difference ? [{ ...difference, pushdown } as Mismatch] : [];
    });
    return { expected: expected!, mismatch };
  }

  /** In the zone of the last comparison. */
  explain(query: Query) {
    const { text, values } = render(query.sql, new Map(), (table) => this.#tableName(table));
    return ask(this.#clients[1]!, { text: `EXPLAIN (FORMAT JSON) ${text}`, values });
  }

  async #open(servers: Servers) {
    const { world } = this;
    this.#clients = await Promise.all([
      connect(oracleUrl(), 'SET jit = off'),
      connect(world.hasSmallPages ? servers.smallPages : servers.usual, 'SET elastigres.pushdown = on'),
      // Reading whole tables in small pages would take most of the time.
      connect(servers.usual, 'SET elastigres.pushdown = off'),
    ]);
    for (const [i, index] of world.indices.entries()) await loadIndex(this.#indexName(i), index);
    for (const table of new Set(world.indices.map((index) => index.table)))
      await loadOracle(this.#clients[0]!, this.#tableName(table), world, this.#indicesOf(table));
  }

  #indicesOf(table: string) {
    return this.world.indices.filter((index) => index.table === table);
  }

  #tableName(table: string) {
    return this.#prefix + table + (this.#indicesOf(table).length > 1 ? '-*' : '');
  }

  #indexName(i: number) {
    return this.#tableName(this.world.indices[i]!.table).replace('*', String(i));
  }
}
