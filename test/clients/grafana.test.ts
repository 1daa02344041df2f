import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { cluster, createIndex } from '../support/services.js';
import { compareProgram, connected, elastigresUrl, runProgram } from './support/compare.js';
import { go } from './support/drivers.js';
import { dashboard, expand, panelQueries } from './support/grafana.js';
import { sampleEnd } from './support/tables.js';

const path = "string_to_array(current_setting('search_path'), ',')";
const isOnPath = `quote_ident(table_schema) IN (
  SELECT CASE WHEN trim(piece[n]) = '"$user"' THEN user ELSE trim(piece[n]) END
  FROM generate_series(array_lower(${path}, 1), array_upper(${path}, 1)) AS n, ${path} piece)`;

const columnsOf = (table: string) => `
  SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
  WHERE CASE WHEN array_length(parse_ident('${table}'), 1) = 2
    THEN quote_ident(table_schema) = (parse_ident('${table}'))[1] AND quote_ident(table_name) = (parse_ident('${table}'))[2]
    ELSE quote_ident(table_name) = '${table}' AND ${isOnPath} END
  ORDER BY ordinal_position`;

const series = (time: string) => `SELECT ${time}, count(*) FROM weblogs WHERE $__timeFilter(ts) GROUP BY 1 ORDER BY 1`;
const epochs = `(SELECT extract(epoch FROM ts)::bigint AS s, (extract(epoch FROM ts) * 1e9)::bigint AS ns FROM weblogs) w`;

const statements = {
  version: "SELECT current_setting('server_version_num')::int/100 >= 1800 AS version",
  TimescaleDB: "SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'",
  schemas: `SELECT schema_name AS "name" FROM information_schema.schemata
    WHERE schema_name NOT IN ('information_schema', 'pg_catalog', 'pg_toast') ORDER BY schema_name`,
  tables: `
    SELECT CASE WHEN ${isOnPath} THEN quote_ident(table_name)
      ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
    FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog')
    ORDER BY CASE WHEN ${isOnPath} THEN 0 ELSE 1 END, 1`,
  columns: columnsOf('things'),
  'columns of a qualified name': columnsOf('public.things'),
  'every type': 'SELECT * FROM things ORDER BY id',
  'two statements': "SET TIMEZONE TO 'UTC'; SELECT max(ts) FROM weblogs",
  time: 'SELECT $__time(ts), bytes FROM weblogs WHERE $__timeFilter(ts) ORDER BY 1, id LIMIT 50',
  timeEpoch: 'SELECT $__timeEpoch(ts), bytes FROM weblogs WHERE $__timeFilter(ts) ORDER BY 1, id LIMIT 50',
  'timeFrom and timeTo': 'SELECT count(*) FROM weblogs WHERE ts >= $__timeFrom() AND ts < $__timeTo()',
  ...Object.fromEntries(
    ['5m', '7d', '30d'].map((step) => [`timeGroup ${step}`, series(`$__timeGroup(ts, '${step}') AS t`)]),
  ),
  'timeGroup 200ms': `${series("$__timeGroup(ts, '200ms') AS t")} LIMIT 100`,
  'timeGroupAlias with a fill': series('$__timeGroupAlias(ts, $__interval, 0)'),
  interval_ms: 'SELECT count(*) * 1000.0 / $__interval_ms FROM weblogs',
  unixEpochFilter: `SELECT count(*) FROM ${epochs} WHERE $__unixEpochFilter(s)`,
  'unixEpochFrom and unixEpochTo':
    'SELECT count(*) FROM weblogs WHERE ts BETWEEN to_timestamp($__unixEpochFrom()) AND to_timestamp($__unixEpochTo())',
  unixEpochNanoFilter: `SELECT count(*) FROM ${epochs} WHERE $__unixEpochNanoFilter(ns)`,
  'unixEpochNanoFrom and unixEpochNanoTo':
    'SELECT count(*) FROM things WHERE big NOT BETWEEN $__unixEpochNanoFrom() AND $__unixEpochNanoTo()',
  unixEpochGroup: "SELECT $__unixEpochGroup(id, '1h') AS t, count(*) FROM weblogs GROUP BY 1 ORDER BY 1",
  unixEpochGroupAlias: `SELECT $__unixEpochGroupAlias(s, '1h'), count(*) FROM ${epochs} GROUP BY 1 ORDER BY 1`,
};

const input = JSON.stringify([
  ...Object.entries(statements).map(([name, sql]) => [name, expand(sql)]),
  ...dashboard.templating.list.map(({ name, query }) => [`variable ${name}`, query]),
  ...panelQueries.map(({ title, sql }) => [`panel ${title}`, sql]),
]);

for (const driver of ['pgx', 'pq'] as const)
  await compareProgram(`Grafana's ${driver}`, (url) => runProgram(go(driver), url, { input }));

for (const { title, format, sql } of panelQueries) {
  test(`the panel ${title} has something to draw`, async () => {
    const { rows } = await connected(elastigresUrl(), (client) => client.query(sql));
    assert.notEqual(rows.length, 0);
    if (format !== 'time_series') return;
    const times = rows.map(({ time }) => Number(time));
    assert.ok(
      times.every((time, i) => time >= (times[i - 1] ?? 1e9)),
      'times ascend',
    );
  });
}

test('a refresh shows the documents indexed since the last one', async (t) => {
  const properties = { ts: { type: 'date' }, host: { type: 'keyword' } };
  const document = { ts: sampleEnd, host: 'web-01' };
  // Large enough that only the new documents are checked again.
  const loaded = 30_000;
  await createIndex('arriving', { mappings: { properties } }, Array(loaded).fill(document));
  t.after(() => cluster('DELETE', 'arriving'));
  const sql = expand('SELECT host, count(*)::int FROM arriving WHERE $__timeFilter(ts) GROUP BY 1');
  await connected(elastigresUrl(), async (client) => {
    for (let count = loaded; count < loaded + 3; count++) {
      assert.deepEqual((await client.query(sql)).rows, [{ host: 'web-01', count }]);
      await cluster('POST', 'arriving/_doc?refresh', document);
    }
  });
});

test('every panel uses the provisioned datasource', () => {
  const [, uid] = /^ +uid: (.+)$/m.exec(readFileSync('etc/grafana/datasources/elastigres.yaml', 'utf8'))!;
  assert.deepEqual(new Set(dashboard.panels.map(({ datasource }) => datasource.uid)), new Set([uid]));
});
