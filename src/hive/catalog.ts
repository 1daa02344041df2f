// A metastore's databases as schemas, and its Avro tables as their tables.
import { LRUCache } from 'lru-cache';
import type { ExternalCatalog, ExternalTable } from '../catalog/external.js';
import { mayBeCut, sqlNames } from '../catalog/names.js';
import type { HiveSettings } from '../config/hive-settings.js';
import { ahead } from '../hdfs/ahead.js';
import { collect } from '../hdfs/files.js';
import { openTable, type Services, type SqlName } from './external-table.js';
import { failureOf } from './failures.js';
import { Metastore } from './metastore.js';
import type { HiveTable } from './records.js';
import { Storage } from './storage.js';

/** One command of psql makes several listings. */
const LISTING_MS = 2000;
const CONCURRENT_DATABASES = 4;

interface Listed extends SqlName {
  readonly table: HiveTable;
}

async function listTables(metastore: Metastore): Promise<Listed[]> {
  const inDatabase = async ([database, schema]: [string, string]): Promise<Listed[]> => {
    const tables = await metastore.tables(database);
    const names = sqlNames(tables.map(({ name }) => name));
    return tables.map((table) => ({ schema, name: names.get(table.name)!, table }));
  };
  return (await collect(ahead(sqlNames(await metastore.databaseNames()), CONCURRENT_DATABASES, inDatabase))).flat();
}

async function findTable(metastore: Metastore, { schema, name }: SqlName): Promise<HiveTable | undefined> {
  // The metastore folds case, and gives other characters a meaning.
  if ([schema, name].every((part) => /^[a-z\d_]+$/.test(part) && !mayBeCut(part))) return metastore.table(schema, name);
  return (await listTables(metastore)).find((listed) => listed.schema === schema && listed.name === name)?.table;
}

/** Nothing is contacted until the first call. */
export function openHiveCatalog(settings: HiveSettings): ExternalCatalog {
  const metastore = new Metastore(settings.metastore);
  const storage = new Storage(settings);
  const services: Services = { metastore, storage };
  const fail = failureOf('the Hive catalog');
  const listings = new LRUCache<'all', ExternalTable[]>({
    max: 1,
    ttl: LISTING_MS,
    async fetchMethod() {
      const listed = await listTables(metastore).catch(fail);
      // A table that cannot be read is left out, and a query that names it gets the reason.
      const opened = await Promise.allSettled(listed.map((entry) => openTable(services, entry.table, entry)));
      return opened.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
    },
  });
  return {
    name: 'Hive',
    list: () => listings.forceFetch('all'),
    async find(schema, name) {
      const table = await findTable(metastore, { schema, name }).catch(fail);
      return table && openTable(services, table, { schema, name });
    },
    async close() {
      metastore.close();
      await storage.close();
    },
  };
}
