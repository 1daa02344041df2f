import { MetastoreError, type MetastoreSettings } from './contract.js';
import { databaseStruct, readPartition, readTable, type HivePartition, type HiveTable } from './records.js';
import { ThriftClient } from './thrift-client.js';
import { dictionary, int16, int32s, strings, Struct, structs, type Dictionary, type Fields } from './thrift.js';

const UNKNOWN_METHOD = 1;
/** Hive's own client asks for this many at a time. */
const BATCH = 300;
/** Unless a client says that it knows of insert-only tables, one of them fails the listing of its whole database. */
const CAPABILITIES = new Struct({ 1: int32s([2]) });

/** What each exception that a method declares means to us. `meta` is the MetaException, which can be anything. */
type Meaning = 'harmless' | 'invalid' | 'meta';

/** A MetaException is mostly trouble with the metastore's database or with HDFS, unless it says one of these. */
const LASTING =
  /AccessControl|Permission denied|not allowed|not authori[sz]ed|privilege|whitelist|No FileSystem for|UnsupportedFileSystem|IllegalArgument|Invalid partition|maximum length|Expecting a partition with name/i;

/** The metastore answered, with an error. */
export class FailedCall extends MetastoreError {}

class UnknownMethod extends MetastoreError {}

function batches<Item>(items: readonly Item[]): Item[][] {
  return Array.from({ length: Math.ceil(items.length / BATCH) }, (_, i) => items.slice(i * BATCH, (i + 1) * BATCH));
}

/** The calls of the metastore's API that we use, for Hive 2 to 4. */
export class Metastore {
  private readonly client: ThriftClient;

  constructor(private readonly settings: MetastoreSettings) {
    this.client = new ThriftClient(settings);
  }

  async databaseNames(): Promise<string[]> {
    return (await this.call('get_all_databases', {}, ['meta'])).strings(0);
  }

  async ensureDatabase(name: string): Promise<void> {
    // Looking first serves a user who may not create databases.
    if (0 in (await this.call('get_database', { 1: name }, ['harmless', 'meta'])).fields) return;
    await this.call('create_database', { 1: databaseStruct(name, this.settings.user) }, [
      'harmless',
      'invalid',
      'meta',
    ]);
  }

  async tables(database: string): Promise<HiveTable[]> {
    const names = (await this.call('get_all_tables', { 1: database }, ['meta'])).strings(0);
    const tables: Struct[] = [];
    for (const batch of batches(names)) {
      const request = { 1: database, 2: strings(batch) };
      const reply = await this.callEither('get_table_objects_by_name', request, ['meta', 'invalid', 'harmless']);
      tables.push(...reply.structs(1));
    }
    return tables.map(readTable);
  }

  async table(database: string, name: string): Promise<HiveTable | undefined> {
    const reply = await this.callEither('get_table', { 1: database, 2: name }, ['meta', 'harmless']);
    return reply.fields[1] === undefined ? undefined : readTable(reply.struct(1));
  }

  /** Does nothing where a table has the name. */
  async createTable(table: Struct): Promise<void> {
    await this.call('create_table', { 1: table }, ['harmless', 'invalid', 'meta', 'invalid']);
  }

  /** Changes the columns of the partitions too. */
  async alterTable({ database, name }: HiveTable, changed: Struct, options: Dictionary): Promise<void> {
    const context = new Struct({ 1: dictionary({ ...options, CASCADE: 'true', DO_NOT_UPDATE_STATS: 'true' }) });
    const parameters = { 1: database, 2: name, 3: changed, 4: context };
    await this.call('alter_table_with_environment_context', parameters, ['invalid', 'meta']);
  }

  /** Such as `year=2024/month=05`, escaped. */
  async partitionNames({ database, name }: HiveTable): Promise<string[]> {
    // Hive 3 put NoSuchObjectException before the MetaException.
    const parameters = { 1: database, 2: name, 3: int16(-1) };
    return (await this.call('get_partition_names', parameters, ['meta', 'meta'])).strings(0);
  }

  /** Those that still exist, in any order. */
  async partitions({ database, name }: HiveTable, names: readonly string[]): Promise<HivePartition[]> {
    const partitions: HivePartition[] = [];
    for (const batch of batches(names)) {
      const parameters = { 1: database, 2: name, 3: strings(batch) };
      const reply = await this.call('get_partitions_by_names', parameters, ['meta', 'invalid', 'invalid']);
      partitions.push(...reply.structs(0).map(readPartition));
    }
    return partitions;
  }

  /** Leaves those that exist as they are. */
  async addPartitions({ database, name }: HiveTable, partitions: readonly Struct[]): Promise<void> {
    for (const batch of batches(partitions)) {
      const request = new Struct({ 1: database, 2: name, 3: structs(batch), 4: true, 5: false });
      await this.call('add_partitions_req', { 1: request }, ['invalid', 'meta', 'meta']);
    }
  }

  close(): void {
    this.client.close();
  }

  /** Hive 2.3 added a form of the method that wraps its parameters and its result, and 4.0.1 dropped the plain one. */
  private async callEither(method: string, request: Fields, exceptions: readonly Meaning[]): Promise<Struct> {
    try {
      return (await this.call(`${method}_req`, { 1: new Struct({ ...request, 3: CAPABILITIES }) }, exceptions)).struct(
        0,
      );
    } catch (error) {
      if (!(error instanceof UnknownMethod)) throw error;
      return new Struct({ 1: (await this.call(method, request, exceptions)).fields[0] });
    }
  }

  /** The result is field 0 of what this returns. */
  private async call(method: string, parameters: Fields, exceptions: readonly Meaning[]): Promise<Struct> {
    const { failed, body } = await this.client.call(method, parameters);
    const thrown = Object.keys(body.fields).map(Number).find(Boolean);
    if (!failed && (thrown === undefined || exceptions[thrown - 1] === 'harmless')) return body;
    const reason = (failed ? body : body.struct(thrown!)).string(1).split('\n', 1)[0]!;
    const message = `the Hive metastore failed ${method}: ${reason.replace(/\.?$/, '.')}`;
    if (failed && body.int32(2) === UNKNOWN_METHOD) throw new UnknownMethod('refusal', message);
    const isLasting = LASTING.test(reason) || (!failed && exceptions[thrown! - 1] === 'invalid');
    throw new FailedCall(isLasting ? 'refusal' : 'outage', message);
  }
}
