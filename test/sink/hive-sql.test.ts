// Hive tables through the whole server, against PostgreSQL with the same rows.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { findMetastore } from '#src/config/hive-settings.js';
import { openFileSystem } from '#src/hdfs/open.js';
import type { AvroTable } from '#src/hive/contract.js';
import { partitionName } from '#src/hive/partition-names.js';
import { openHiveTables } from '#src/hive/tables.js';
import { reservePort } from '#src/local/port.js';
import { avroFile, avroTable, fieldKeys, logical, plainKeys, record, scratchDirectory } from '../hive/support.js';
import { atEnd, connect, fields, range, serve } from '../server/support.js';
import { sharedHadoop } from '../support/hadoop.js';
import { sharedMetastore } from '../support/metastore.js';
import { installPostgres } from '../support/postgres.js';
import { createIndex, oracleUrl } from '../support/services.js';

const [hadoop, metastore] = await Promise.all([sharedHadoop(), sharedMetastore()]);
atEnd(() => Promise.all([metastore.stop(), hadoop.stop()]));
const db = `sql_${randomUUID().slice(0, 8)}`;
const files = openFileSystem(hadoop.url, hadoop.settings);
const hive = openHiveTables(findMetastore({ uris: metastore.uri }));
atEnd(() => hive.close());
atEnd(() => files.close());

const configDirectory = scratchDirectory();
mkdirSync(join(configDirectory, 'catalog'));
writeFileSync(
  join(configDirectory, 'catalog/hive.properties'),
  `connector.name=hive-hadoop2
hive.metastore.uri=${metastore.uri}
hive.config.resources=${hadoop.confDirectory}/core-site.xml,${hadoop.confDirectory}/hdfs-site.xml`,
);
const url = await serve({ configDirectory });
const sql = await connect(url);
const oracle = await connect(oracleUrl());

const define = (name: string, schema: object, rest: Partial<AvroTable> = {}) =>
  avroTable(schema, { database: db, name, location: files.urlOf(`/${db}/${name}`), ...rest });

/** Returns the file's path. */
async function put(table: AvroTable, values: (string | null)[], name: string, content: Buffer | string) {
  const directory = join(
    '/',
    db,
    table.name,
    partitionName(
      table.partitionKeys.map((key) => key.name),
      values,
    ),
  );
  await files.create(`${directory}/${name}`, content);
  await hive.ensureTable(table, [{ values, location: files.urlOf(directory) }]);
  return `${directory}/${name}`;
}

const regions = ['eu', 'a/b=c%', null];
const saleSchema = record({
  id: 'long',
  shop: ['null', 'string'],
  amount: 'double',
  at: logical('long', 'timestamp-millis'),
  tags: { type: 'array', items: 'string' },
  region: ['null', 'string'],
  year: 'int',
});
const sales = range(120).map((id) => ({
  id,
  shop: id % 7 ? `shop ${id % 5}` : null,
  amount: id / 4,
  at: Date.UTC(2024, 0, id),
  tags: range(id % 3).map((tag) => `t${tag}`),
  region: regions[id % 3],
  year: 2023 + (id % 2),
}));
const salesTable = define('sales', saleSchema, { partitionKeys: fieldKeys('region', 'year') });
for (const first of range(12, 0)) {
  const rows = sales.filter((_, i) => i % 12 === first);
  await put(
    salesTable,
    [rows[0].region, String(rows[0].year)],
    `sales+${first}.avro`,
    await avroFile(saleSchema, rows, 'deflate'),
  );
}
const shops = range(4, 0).map((i) => ({ name: `shop ${i}`, opened: new Date(Date.UTC(2024, i)).toISOString() }));
await createIndex('hive_shops', { mappings: fields({ name: 'keyword', opened: 'date' }) }, shops);

const copy = (name: string, columns: string, rows: object[]) =>
  oracle.run(
    `CREATE TEMP TABLE ${name} AS SELECT * FROM jsonb_to_recordset($$${JSON.stringify(rows)}$$) AS t(${columns})`,
  );
await copy('hive_shops', 'name varchar, opened timestamptz', shops);
await copy(
  'sales',
  'id bigint, shop varchar, amount float8, at timestamptz, tags varchar[], region varchar, year bigint',
  sales.map((sale) => ({ ...sale, at: new Date(sale.at) })),
);

const cases = [
  { query: 'SELECT * FROM db.sales ORDER BY id', partitions: 6 },
  { query: 'SELECT count(*) FROM db.sales', partitions: 6 },
  { query: 'SELECT year, tags, id FROM db.sales WHERE amount > 20 ORDER BY id DESC LIMIT 5', partitions: 6 },
  { query: 'SELECT region, year, count(*), sum(amount) FROM db.sales GROUP BY 1, 2 ORDER BY 1, 2', partitions: 6 },
  { query: "SELECT id FROM db.sales WHERE region = 'a/b=c%' ORDER BY 1", partitions: 2 },
  { query: 'SELECT id FROM db.sales WHERE region IS NULL AND year > 2023 ORDER BY 1', partitions: 1 },
  { query: "SELECT id FROM db.sales WHERE region <> 'eu' AND amount < 9 ORDER BY 1", partitions: 2 },
  { query: "SELECT id FROM db.sales WHERE upper(region) = 'EU' OR year % 2 = 0 ORDER BY 1", partitions: 4 },
  { query: "SELECT id FROM db.sales WHERE region = 'eu' OR id = 1 ORDER BY 1", partitions: 6 },
  { query: "SELECT count(*) FROM db.sales WHERE region = 'nowhere'", partitions: 0 },
  {
    query:
      'SELECT name, count(*) FROM db.sales JOIN hive_shops ON name = shop AND at >= opened WHERE year = 2024 GROUP BY 1 ORDER BY 1',
    partitions: 3,
  },
  {
    query:
      "SELECT name, id FROM hive_shops LEFT JOIN db.sales ON shop = name AND region = 'eu' AND id < 9 ORDER BY 1, 2",
  },
  {
    query:
      'SELECT a.id FROM db.sales a JOIN db.sales b ON a.id = b.id + 1 WHERE a.year = 2023 AND b.region IS NULL ORDER BY 1',
  },
  { query: 'SELECT name, id FROM hive_shops LEFT JOIN db.sales ON shop = name WHERE region IS NULL ORDER BY 1, 2' },
  { query: "SELECT name, id FROM hive_shops FULL JOIN db.sales ON shop = name AND region = 'eu' ORDER BY 1, 2" },
  { query: "SELECT count(*) FROM db.sales s(region, a, b, c, d, id) WHERE id = 'eu' AND region > 9", partitions: 2 },
  { query: "SELECT id FROM db.sales WHERE region NOT IN ('eu', NULL) OR 2 / (year - 2022) = 1 ORDER BY 1" },
  { query: 'SELECT y, (SELECT count(*) FROM db.sales WHERE year = y) FROM generate_series(2022, 2024) y' },
  { query: 'SELECT name FROM hive_shops WHERE name IN (SELECT shop FROM db.sales WHERE id < 3) ORDER BY 1' },
];
for (const { query, partitions } of cases) {
  test(query, async () => {
    const ours = query.replaceAll('db.', `${db}.`);
    const [actual, expected] = [await sql.run(ours), await oracle.run(query.replaceAll('db.', ''))];
    assert.deepEqual(actual.rows, expected.rows);
    const columnsOf = (result: typeof actual) => result.fields.map(({ name, dataTypeID }) => [name, dataTypeID]);
    assert.deepEqual(columnsOf(actual), columnsOf(expected));
    if (partitions === undefined) return;
    const plan = (await sql.lines(`EXPLAIN ${ours}`)).join('\n');
    assert.match(plan, new RegExp(`Partitions: ${partitions} of 6; ${2 * partitions} files`));
  });
}

test('each run of a prepared statement chooses its own partitions', async () => {
  const statement = {
    name: 'pruned',
    text: `SELECT count(*)::text AS n FROM ${db}.sales WHERE region = $1 OR year = $2`,
  };
  const counts = [];
  for (const values of [
    ['eu', 0],
    [null, 2023],
    ['eu', 2024],
    [null, null],
  ])
    counts.push((await sql.client.query(statement, values)).rows[0].n);
  assert.deepEqual(counts, ['40', '60', '80', '0']);
});

test("psql's \\dn, \\dt and \\d show the database, the table and its columns", async () => {
  const psql = join(await installPostgres(console.error), 'psql');
  const run = async (command: string) => (await promisify(execFile)(psql, ['-XAt', url, '-c', command])).stdout;
  assert.match(await run('\\dn'), new RegExp(`^${db}\\|`, 'm'));
  assert.match(await run(`\\dt ${db}.*`), new RegExp(`^${db}\\|sales\\|table\\|`, 'm'));
  const columns = (await run(`\\d ${db}.sales`)).trim().split('\n');
  assert.deepEqual(
    columns.map((line) => line.split('|', 2).join(' ')),
    [
      'id bigint',
      'shop character varying',
      'amount double precision',
      'at timestamp with time zone',
      'tags character varying[]',
      'region character varying',
      'year bigint',
    ],
  );
});

const idOnly = record({ id: 'int' });

test('new files, partitions and columns show at once, and hidden and empty files never', async () => {
  const first = define('growing', idOnly, { partitionKeys: plainKeys('partition'), schemaVersion: 1 });
  const all = () => sql.lines(`SELECT * FROM ${db}.growing ORDER BY id`);
  await put(first, ['0'], 'a.avro', await avroFile(idOnly, [{ id: 1 }]));
  for (const name of ['_SUCCESS', '.a.avro.crc', 'b.avro._COPYING_', '_temporary/c.avro'])
    await put(first, ['0'], name, 'junk');
  await put(first, ['0'], 'empty.avro', '');
  assert.deepEqual(await all(), ['1|0']);
  await put(first, ['0'], 'deeper/b.avro', await avroFile(idOnly, [{ id: 2 }]));
  assert.deepEqual(await all(), ['1|0', '2|0']);
  const wider = record({ note: ['null', 'string'], id: 'long' });
  const second = { ...first, schema: JSON.stringify(wider), schemaVersion: 2 };
  await put(second, ['1'], 'c.avro', await avroFile(wider, [{ note: 'new', id: 2 ** 40 }]));
  assert.deepEqual(await all(), ['NULL|1|0', 'NULL|2|0', 'new|1099511627776|1']);
});

test('a bad file or a missing directory fails the queries that need it, and no others', async () => {
  const table = define('broken', idOnly, { partitionKeys: plainKeys('kind') });
  const whole = await avroFile(
    idOnly,
    range(50).map((id) => ({ id })),
    'null',
    10,
  );
  await put(table, ['good'], 'a.avro', whole);
  const failure = async (kind: string) => {
    const { code, message } = await sql.failure(`SELECT sum(id) FROM ${db}.broken WHERE kind IN ('good', '${kind}')`);
    return `${code} ${message}`;
  };
  await put(table, ['cut'], 'a.avro', whole.subarray(0, -20));
  assert.match(await failure('cut'), /^XX001 could not read file hdfs:.*kind=cut\/a.avro: .* ends in the middle/);
  await put(table, ['text'], 'a.avro', 'id\n1\n');
  assert.match(await failure('text'), /^XX001 .*not an Avro container file/);
  await put(table, ['other'], 'a.avro', await avroFile(record({ id: 'string' }), [{ id: 'x' }]));
  assert.match(await failure('other'), /^XX001 .*field id is string, which cannot be read as int/);
  await files.delete(join(await put(table, ['gone'], 'a.avro', whole), '..'), { recursive: true });
  assert.match(await failure('gone'), /^58P01 .*kind=gone/);
  assert.equal(await sql.value(`SELECT sum(id) FROM ${db}.broken WHERE kind = 'good'`), '1275');
});

test('a large file among many small ones', async () => {
  const schema = record({ id: 'int', padding: 'string' });
  const table = define('mixed', schema);
  const rows = range(3040).map((id) => ({ id, padding: 'x'.repeat(1000) }));
  await put(table, [], '20-large.avro', await avroFile(schema, rows.slice(40), 'null', 50));
  await Promise.all(range(40, 0).map(async (i) => put(table, [], `${i}.avro`, await avroFile(schema, [rows[i]]))));
  assert.deepEqual(await sql.lines(`SELECT count(DISTINCT id), sum(length(padding)) FROM ${db}.mixed`), [
    '3040|3040000',
  ]);
  assert.equal((await sql.rows(`SELECT * FROM ${db}.mixed LIMIT 3`)).length, 3);
});

test('an unknown table is 42P01, whatever its name holds', async () => {
  for (const name of [`${db}.nothing`, 'nowhere.sales', `${db}."Sales"`, `"@hive#${db}".sales`, `${db}."*"`])
    assert.equal((await sql.failure(`SELECT * FROM ${name}`)).code, '42P01', name);
});

test('without its metastore a server says so, and still reads indices', async () => {
  const alone = await connect(await serve({ metastore: `thrift://127.0.0.1:${await reservePort()}` }));
  const { code, message } = await alone.failure(`SELECT * FROM ${db}.sales`);
  assert.equal(code, '58000');
  assert.match(message, /Hive metastore cannot be reached/);
  assert.equal(await alone.value('SELECT count(*) FROM hive_shops'), '4');
});
