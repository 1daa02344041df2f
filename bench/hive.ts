import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { snappyDecompress } from '@platformatic/wasm-utils';
import avsc from 'avsc';
import type pg from 'pg';
import { log } from '#src/cli/output.js';
import { findMetastore } from '#src/config/hive-settings.js';
import { ahead, CONCURRENT_REQUESTS } from '#src/hdfs/ahead.js';
import type { FileSystem } from '#src/hdfs/contract.js';
import { readWhole } from '#src/hdfs/files.js';
import { openFileSystem } from '#src/hdfs/open.js';
import { openHiveTables } from '#src/hive/tables.js';
import { createWorkingDirectory } from '#src/local/supervised.js';
import { sharedHadoop } from '../test/support/hadoop.js';
import { sharedMetastore } from '../test/support/metastore.js';
import { connect, streamRows } from './client.js';
import { checkedContender, compare, postgresContender, type Contender } from './comparison.js';
import { withElastigres, type Elastigres } from './elastigres.js';
import { DATABASE, rowSets, writeTables } from './hive-tables.js';
import { loadPostgres } from './load.js';
import { readQueries } from './queries.js';
import type { Stage } from './stage.js';

interface Stored {
  readonly files: FileSystem;
  readonly paths: readonly string[];
}

const inHive = (sql: string) => sql.replaceAll(/\bhive_\w+/g, `${DATABASE}.$&`);

const codecs = {
  ...avsc.streams.BlockDecoder.defaultCodecs(),
  snappy: (block: Buffer, done: (error: null, data: Buffer) => void) =>
    done(null, snappyDecompress(block.subarray(0, -4))),
};

/** Fetches files as the server does, and decodes them with avsc, which compiles their schema only once. */
async function decodeAll({ files, paths }: Stored): Promise<void> {
  let type: avsc.Type | undefined;
  const parseHook = (schema: avsc.Schema) => (type ??= avsc.Type.forSchema(schema));
  for await (const bytes of ahead(paths, CONCURRENT_REQUESTS, (path) => readWhole(files, path))) {
    const decoder = new avsc.streams.BlockDecoder({ codecs, parseHook } as never);
    await once(decoder.resume().end(bytes), 'end');
  }
}

/** The plain cost of reading a table, beside the first query of it. */
function avscFloor(tables: Map<string, Stored>): Contender {
  return {
    title: 'avsc',
    prepare: async ({ name, sql }) => {
      const [table = ''] = /\bhive_\w+/.exec(sql) ?? [];
      const stored = name === 'one-partition' ? undefined : tables.get(table);
      if (stored) tables.delete(table);
      return stored && (() => decodeAll(stored));
    },
  };
}

/** The longest that a session waits for the answer to an empty query while another's scan is decoded. */
async function longestWait(scanning: pg.Client, url: string): Promise<number> {
  const other = await connect(url);
  const scan = streamRows(scanning, inHive('SELECT max(message) FROM hive_deflate WHERE id % 1000 = 0'));
  let longest = 0;
  while ((await Promise.race([scan, sleep(2)])) === undefined) {
    const start = performance.now();
    await other.query('');
    longest = Math.max(longest, performance.now() - start);
  }
  await other.end();
  return longest;
}

/**
 * Times queries of Avro tables, on the local disk and on a real HDFS, beside PostgreSQL holding the same rows.
 * `hosts` must be in the cluster and in PostgreSQL. Returns the wrong answers.
 */
export async function measureHive({ clusterUrl, postgres, dataset, schedule }: Stage): Promise<string[]> {
  const [hadoop, metastore] = await Promise.all([sharedHadoop(), sharedMetastore()]);
  const directory = createWorkingDirectory();
  const stores = {
    disk: openFileSystem(`file://${directory}`, hadoop.settings),
    HDFS: openFileSystem(`${hadoop.url}/${DATABASE}`, hadoop.settings),
  };
  const hive = openHiveTables(findMetastore({ uris: metastore.uri }));
  try {
    const tables = new Map<string, Stored>();
    for (const rowSet of rowSets(dataset)) {
      const { table } = rowSet;
      await loadPostgres(postgres, [table], dataset.seed, log);
      log(`Writing ${table.name} as Avro files...`);
      for (const [{ name, store }, paths] of await writeTables(rowSet, stores, hive)) {
        tables.set(name, { files: stores[store], paths });
        if (name !== table.name) await postgres.query(`CREATE OR REPLACE TEMP VIEW ${name} AS TABLE ${table.name}`);
      }
    }
    const rival = postgresContender(postgres);
    const measure = async ({ url, client }: Elastigres) => {
      const ours = [checkedContender('elastigres', client, inHive)];
      const comparison = { title: 'Hive', queries: readQueries('hive'), ours, rival, floor: avscFloor(tables) };
      // Checking an answer has warmed its query up.
      const failures = await compare(comparison, postgres, { ...schedule, warmUp: { minRuns: 0, fillMs: 0 } });
      console.log(`longest wait of another session during a scan: ${(await longestWait(client, url)).toFixed(0)} ms`);
      return failures;
    };
    return await withElastigres(clusterUrl, measure, {
      flags: ['--metastore', metastore.uri],
      env: { HADOOP_CONF_DIR: hadoop.confDirectory },
    });
  } finally {
    hive.close();
    await stores.HDFS.close();
    await Promise.all([hadoop.stop(), metastore.stop()]);
    rmSync(directory, { recursive: true, force: true });
  }
}
