// The same rows as indices and as PostgreSQL tables. PostgreSQL's copy never passes through elastigres.
import pg from 'pg';
import { batches } from '#src/demo/indices.js';
import { loadSample, requestCount } from '#src/demo/sample.js';
import { hosts, weblogs } from '#src/demo/shop.js';
import { clusterUrl, createIndex, oracleUrl } from '../../support/services.js';

/** The sample's week takes in the start of Europe's summer time. */
export const sampleEnd = Date.parse('2026-03-30T12:00:00Z');

const fields = {
  id: ['integer', 'integer'],
  name: ['keyword', 'varchar'],
  note: ['text', 'varchar'],
  big: ['long', 'bigint'],
  small: ['short', 'smallint'],
  huge: ['unsigned_long', 'numeric'],
  ratio: ['double', 'float8'],
  flag: ['boolean', 'boolean'],
  blob: ['binary', 'bytea'],
  address: ['ip', 'inet'],
  at: ['date', 'timestamptz'],
  nanos: ['date_nanos', 'timestamptz'],
  parts: ['nested', 'jsonb'],
  'owner.Full Name': ['keyword', 'varchar'],
} as const;
const arrayFields = ['id', 'name', 'big', 'small', 'huge', 'ratio', 'flag', 'blob', 'address', 'at'] as const;

const extremes = [
  {
    name: 'tab\t"quote" \\ it\'s, {ü} 🍵\nline',
    note: 'NULL',
    big: '9223372036854775807',
    small: 32767,
    huge: '18446744073709551615',
    ratio: 1.7976931348623157e308,
    flag: true,
    blob: Buffer.from([0, 255, 92, 39]),
    address: '2001:db8::1',
    at: '2026-03-29T01:00:00.001Z',
    nanos: '2026-03-29T00:59:59.999999Z',
    parts: [{ weight: 1.5, label: 'é' }],
    'owner.Full Name': 'Zoë',
  },
  {
    name: '',
    note: '',
    big: '-9223372036854775808',
    small: -32768,
    huge: '0',
    ratio: -1e-7,
    flag: false,
    blob: Buffer.from([1]),
    address: '0.0.0.0',
    at: '1969-12-31T23:59:59.999Z',
    nanos: '1970-01-01T00:00:00Z',
    parts: { size: null },
  },
  {},
];

const ordinary = (n: number) => ({
  name: `thing-${n % 7}`,
  note: `Note number ${n}`,
  big: String(n * 1_000_000_007),
  small: n - 100,
  huge: String(n * 10_000),
  ratio: n / 8,
  flag: n % 3 === 0,
  blob: Buffer.from(`blob ${n}`),
  address: `192.0.2.${n}`,
  at: new Date(sampleEnd - n * 3_600_123).toISOString(),
  nanos: new Date(sampleEnd - n * 1000).toISOString(),
  parts: [{ size: n }],
  'owner.Full Name': `Owner ${n % 5}`,
});

function things() {
  const values = [...extremes, ...Array.from({ length: 247 }, (_, n) => ordinary(n))];
  return values.map((value, position) => {
    const row: Record<string, unknown> = { id: position + 1, ...value };
    const other: Record<string, unknown> = { id: 0, ...ordinary(1) };
    const lists = arrayFields.filter(() => 'name' in row).map((name) => [`${name}_list`, [row[name], other[name]]]);
    return { ...row, ...Object.fromEntries(lists) };
  });
}

const jsonWith = (encodeBytes: (bytes: Buffer) => string) => (value: unknown) =>
  JSON.stringify(value, (_, item) => (item?.type === 'Buffer' ? encodeBytes(Buffer.from(item.data)) : item));
const asDocument = jsonWith((bytes) => bytes.toString('base64'));
const asRecords = jsonWith((bytes) => `\\x${bytes.toString('hex')}`);

async function createTable(name: string, types: Record<string, string>, rows: Iterable<object>) {
  const client = new pg.Client(oracleUrl());
  await client.connect();
  const columns = Object.keys(types)
    .sort()
    .map((column) => `"${column}" ${types[column]}`);
  await client.query(`DROP TABLE IF EXISTS ${name}; CREATE TABLE ${name} (${columns.join(', ')})`);
  const insert = `INSERT INTO ${name} SELECT * FROM jsonb_populate_recordset(NULL::${name}, $1)`;
  for (const batch of batches(rows, 10_000)) await client.query(insert, [asRecords(batch)]);
  await client.query(`ANALYZE ${name}`);
  await client.end();
}

async function loadThings() {
  const columns = [
    ...Object.entries(fields).map(([name, [type, sql]]) => ({ name, type, sql })),
    ...arrayFields.map((name) => ({ name: `${name}_list`, type: fields[name][0], sql: `${fields[name][1]}[]` })),
  ];
  const properties = Object.fromEntries(columns.map(({ name, type }) => [name, { type }]));
  // Declared, since a listing may show an undeclared array as scalar until a query uses it.
  const trino = Object.fromEntries(arrayFields.map((name) => [`${name}_list`, { isArray: true }]));
  const definition = { settings: { number_of_shards: 2 }, mappings: { _meta: { trino }, properties } };
  await createIndex('things', definition, things().map(asDocument));
  await createTable('things', Object.fromEntries(columns.map(({ name, sql }) => [name, sql])), things());
}

function* flatWeblogs() {
  for (const { client, ...rest } of weblogs(requestCount, sampleEnd) as Iterable<{ client: Record<string, string> }>)
    yield { ...rest, 'client.ip': client.ip, 'client.country': client.country, 'client.device': client.device };
}

const varchars = (...names: string[]) => Object.fromEntries(names.map((name) => [name, 'varchar']));

async function loadDemo() {
  await loadSample(clusterUrl(), () => {}, sampleEnd);
  const hostTypes = { ...varchars('host', 'region', 'release'), cores: 'integer', deployed_at: 'timestamptz' };
  await createTable('hosts', hostTypes, hosts(sampleEnd));
  const weblogTypes = {
    ...varchars('host', 'client.country', 'client.device', 'method', 'path', 'message'),
    id: 'bigint',
    ts: 'timestamptz',
    'client.ip': 'inet',
    status: 'integer',
    bytes: 'integer',
    latency_ms: 'float8',
    tags: 'varchar[]',
  };
  await createTable('weblogs', weblogTypes, flatWeblogs());
}

/** A table for a test to add a column to. */
async function loadGrowing() {
  await createIndex('growing', { mappings: { properties: { id: { type: 'integer' } } } }, [{ id: 1 }]);
  await createTable('growing', { id: 'integer' }, [{ id: 1 }]);
}

export async function loadTables() {
  await Promise.all([loadThings(), loadDemo(), loadGrowing()]);
}
