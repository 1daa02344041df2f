import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { findMetastore, type MetastoreSettings } from '#src/config/hive-settings.js';
import { HadoopSettings } from '#src/config/hadoop.js';
import { openHiveCatalog } from '#src/hive/catalog.js';
import type { AvroTable } from '#src/hive/contract.js';
import { Metastore } from '#src/hive/metastore.js';
import { partitionName } from '#src/hive/partition-names.js';
import { externalAvroTableStruct, schemaSourceOf } from '#src/hive/records.js';
import { openHiveTables } from '#src/hive/tables.js';
import { dictionary, Struct } from '#src/hive/thrift.js';
import { reservePort } from '#src/local/port.js';
import { avroTable, fieldKeys, logical, plainKeys, record, scratchDirectory } from '../hive/support.js';
import { hiveVersions, startMetastore } from '../support/metastore.js';

const root = scratchDirectory();
const optional = (type: unknown) => ['null', type];

for (const version of hiveVersions) {
  const framed = version === '3.1.3';
  describe(`Hive ${version}, ${framed ? 'framed' : 'buffered'}`, () => {
    let server: Awaited<ReturnType<typeof startMetastore>>;
    let settings: MetastoreSettings;
    let metastore: Metastore;
    const opened: { close(): unknown }[] = [];
    before(async () => {
      server = await startMetastore({
        version,
        settings: { 'hive.metastore.thrift.framed.transport.enabled': framed },
      });
      settings = { ...findMetastore({ uris: server.uri }), framed };
      opened.push((metastore = new Metastore(settings)));
    });
    after(async () => {
      for (const client of opened) await client.close();
      await server.stop();
    });

    /** One that knows nothing yet. */
    function worker(chosen = settings) {
      const tables = openHiveTables(chosen);
      opened.push(tables);
      return tables;
    }
    const define = (name: string, fields: Record<string, unknown>, rest: Partial<AvroTable> = {}) =>
      avroTable(record(fields), {
        name,
        location: `file://${root}/${version}/${name}`,
        partitionKeys: plainKeys('partition'),
        ...rest,
      });
    const partition = ({ location }: AvroTable, value: string | null) => ({
      values: [value],
      location: `${location}/${partitionName(['partition'], [value])}`,
    });
    const stored = async ({ database, name }: AvroTable) => (await metastore.table(database, name))!;
    const columnsOf = async (table: AvroTable) =>
      (await stored(table)).columns.map(({ name, type }) => `${name} ${type}`);

    test('creates the database, an external table and its partitions', async () => {
      const table = define('Orders', {
        Id: 'long',
        price: logical('bytes', 'decimal', { precision: 10, scale: 2 }),
        day: optional(logical('int', 'date')),
        at: logical('long', 'timestamp-millis'),
        parts: { type: 'array', items: record({ sizes: { type: 'map', values: 'float' } }, 'part') },
        either: ['null', 'int', 'string'],
      });
      await worker().ensureTable(table, [partition(table, '0'), partition(table, '1'), partition(table, '0')]);
      await worker().ensureTable(table, [partition(table, '1'), partition(table, '2')]);
      const found = await stored(table);
      assert.equal(found.struct.string(12), 'EXTERNAL_TABLE');
      assert.equal(schemaSourceOf(found).literal, table.schema);
      assert.deepEqual(await columnsOf(table), [
        'id bigint',
        'price decimal(10,2)',
        'day date',
        'at timestamp',
        'parts array<struct<sizes:map<string,float>>>',
        'either uniontype<int,string>',
      ]);
      assert.deepEqual(await metastore.partitionNames(found), ['partition=0', 'partition=1', 'partition=2']);
    });

    test('names partitions as the metastore does, whatever their values hold', async () => {
      const table = define('escapes', { id: 'int' });
      const ascii = String.fromCharCode(...Array.from({ length: 127 }, (_, i) => i + 1));
      const values = [...ascii.match(/.{1,32}/gs)!, 'é😀', '%41', 'Upper', 'upper', null];
      const partitions = values.map((value) => partition(table, value));
      await worker().ensureTable(table, [...partitions, partition(table, '')]);
      const names = await metastore.partitionNames(await stored(table));
      assert.deepEqual(names.toSorted(), values.map((value) => partitionName(['partition'], [value])).sort());
      const found = await metastore.partitions(await stored(table), names);
      assert.deepEqual(
        new Map(found.map(({ values, location }) => [values[0], location.replace('file:/', 'file:///')])),
        new Map(partitions.map(({ values, location }) => [values[0], location])),
      );
    });

    test('a value that the database takes for another is refused, and keeps no other partition out', async () => {
      const table = define('padded', { id: 'int' });
      const partitions = ['a', 'a ', 'b '].map((value) => partition(table, value));
      await assert.rejects(worker().ensureTable(table, partitions), { kind: 'refusal', message: /partition=a , but/ });
      assert.deepEqual(await metastore.partitionNames(await stored(table)), ['partition=a', 'partition=b ']);
    });

    test('takes a newer schema, even one whose columns move, and never an older one', async () => {
      const first = define(
        'changes',
        { id: 'int', note: 'string', inner: record({ a: 'int' }, 'inner') },
        { schemaVersion: 1 },
      );
      const inner = record({ a: 'int', b: optional('string') }, 'inner');
      const second = define(
        'changes',
        { tags: optional({ type: 'array', items: 'int' }), id: 'long', inner },
        { schemaVersion: 2 },
      );
      await worker().ensureTable(first, [partition(first, '0')]);
      await worker().ensureTable(second);
      await worker().ensureTable(first);
      assert.deepEqual(await columnsOf(first), ['tags array<int>', 'id bigint', 'inner struct<a:int,b:string>']);
      assert.equal(schemaSourceOf(await stored(first)).literal, second.schema);
      const breaking = define('changes', { id: 'boolean' }, { schemaVersion: 3 });
      await assert.rejects(worker().ensureTable(breaking), { kind: 'refusal', message: /field id is long/ });
    });

    test('keeps a long schema in a file, and a short one in the table again', async () => {
      const wide = Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`column_${i}`, optional('string')]));
      const storeSchema = async (name: string, text: string) => {
        writeFileSync(`${root}/${name}`, text);
        return `file://${root}/${name}`;
      };
      const long = define('wide', { id: 'int', ...wide }, { schemaVersion: 1, storeSchema });
      await worker().ensureTable(long);
      const { literal, url } = schemaSourceOf(await stored(long));
      assert.equal(literal, undefined);
      assert.equal(readFileSync(new URL(url!), 'utf8'), long.schema);
      const catalog = openHiveCatalog({ metastore: settings, hadoop: new HadoopSettings() });
      opened.push(catalog);
      assert.equal((await catalog.find('db', 'wide'))!.columns.length, 202);
      assert.ok((await catalog.list()).some(({ name }) => name === 'wide'));
      assert.equal(await catalog.find('no_such', 'wide'), undefined);
      const short = define('wide', { id: 'int' }, { schemaVersion: 2 });
      await worker().ensureTable(short);
      assert.deepEqual(schemaSourceOf(await stored(short)), { literal: short.schema, url: undefined });
    });

    test('workers that race for a database, a table and partitions all succeed', async () => {
      const table = define('raced', { id: 'int' }, { database: 'race' });
      const partitions = ['0', '1', '2'].map((value) => partition(table, value));
      await Promise.all(partitions.map((_, i) => worker().ensureTable(table, partitions.slice(i))));
      assert.equal((await metastore.partitionNames(await stored(table))).length, 3);
    });

    test('a key stands in for the field that it repeats', async () => {
      const table = define('by_field', { id: 'int', Country: 'string' }, { partitionKeys: fieldKeys('Country') });
      await worker().ensureTable(table);
      await worker().ensureTable(table);
      assert.deepEqual(await columnsOf(table), ['id int']);
    });

    test('refuses a table of other files, and leaves it as it is', async () => {
      const table = define('taken', { id: 'int' });
      await worker().ensureTable(table);
      const other = (rest: Partial<AvroTable>) => worker().ensureTable(define('taken', { id: 'long' }, rest));
      await assert.rejects(other({ location: `file://${root}/elsewhere` }), {
        kind: 'refusal',
        message: /has its files in/,
      });
      await assert.rejects(other({ partitionKeys: plainKeys('day') }), {
        kind: 'refusal',
        message: /by \(partition\), not by \(day\)/,
      });
      assert.deepEqual(await columnsOf(table), ['id int']);

      const text = define('text', { id: 'int' });
      const struct = externalAvroTableStruct(
        { ...text, columns: [{ name: 'id', type: 'int' }], partitionKeys: [], parameters: {} },
        'me',
      );
      const serde = new Struct({ 2: 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe', 3: dictionary({}) });
      await metastore.createTable(struct.with({ 7: struct.struct(7).with({ 7: serde }) }));
      await assert.rejects(worker().ensureTable(text), { kind: 'refusal', message: /is not an Avro table/ });
    });

    test('a name or a location that the metastore does not take is a refusal', async () => {
      await assert.rejects(worker().ensureTable(define('t', { id: 'int' }, { database: 'a\\b' })), { kind: 'refusal' });
      await assert.rejects(worker().ensureTable(define('t', { id: 'int' }, { location: 'nosuchfs:///t' })), {
        kind: 'refusal',
        message: /nosuchfs/,
      });
    });

    test('goes on to the next address when one is down', async () => {
      const addresses = [{ host: '127.0.0.1', port: await reservePort() }, ...settings.addresses];
      const table = define('second_address', { id: 'int' });
      await worker({ ...settings, addresses }).ensureTable(table);
      assert.deepEqual(await columnsOf(table), ['id int']);
    });

    if (version === '4.0.1') {
      test('of workers that race to change a schema, the one with the newest wins', async () => {
        const versions = [1, 5, 4, 3, 2].map((schemaVersion) =>
          define('raced_schema', { id: 'int', [`added_${schemaVersion}`]: optional('int') }, { schemaVersion }),
        );
        await worker().ensureTable(versions[0]);
        await Promise.all(versions.map((table) => worker().ensureTable(table)));
        assert.deepEqual(await columnsOf(versions[0]), ['id int', 'added_5 int']);
      });
    }

    if (version !== '2.3.9') return;

    test('a file system that the metastore cannot reach is an outage', async () => {
      const location = `hdfs://127.0.0.1:${await reservePort()}/t`;
      await assert.rejects(worker().ensureTable(define('far', { id: 'int' }, { location })), { kind: 'outage' });
    });

    test('a stopped metastore is an outage, and the same client carries on after a restart', async () => {
      const table = define('restarted', { id: 'int' });
      const tables = worker();
      await tables.ensureTable(table, [partition(table, '0')]);
      await server.halt();
      await assert.rejects(tables.ensureTable(table, [partition(table, '1')]), {
        kind: 'outage',
        message: /ECONNREFUSED/,
      });
      await server.resume();
      await tables.ensureTable(table, [partition(table, '1')]);
      assert.deepEqual(await metastore.partitionNames(await stored(table)), ['partition=0', 'partition=1']);
    });
  });
}
