import { pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { batches, inspectIndex, replaceIndex, type IndexState } from '#src/demo/indices.js';
import type { Cluster } from '#src/elastic/cluster.js';
import type { Log } from '#src/local/conda.js';
import { quoteLiteral } from '#src/sql/quote.js';
import { onDynamicCopy, tablesOf, type Dataset, type Table } from './tables.js';

const stampPrefix = 'elastigres benchmark, seed ';

/** The servers may be the user's own, so only what the benchmark made is ever replaced. */
export function needsLoading(what: string, found: IndexState | undefined, count: number, seed: number): boolean {
  if (!found) return true;
  if (found.stamp?.startsWith(stampPrefix)) return found.stamp !== stampPrefix + seed || found.count !== count;
  if (!found.stamp && found.count === count) return false;
  throw new Error(
    `The ${what} has ${found.count} rows that the benchmark did not load, and ${count} are wanted. ` +
      'Delete it, or unset ES_URL and PG_URL to use local servers.',
  );
}

export async function loadCluster(cluster: Cluster, dataset: Dataset, isDynamic: boolean, log: Log): Promise<void> {
  for (const table of tablesOf(dataset)) {
    const name = isDynamic ? onDynamicCopy(table.name) : table.name;
    if (!needsLoading(`index ${name}`, await inspectIndex(cluster, name), table.count, dataset.seed)) continue;
    const explicit = Object.fromEntries(Object.entries(table.columns).map(([column, [mapping]]) => [column, mapping]));
    const index = {
      name,
      // With the request cache on, a repeated aggregation would be timed as a cache hit.
      settings: { number_of_shards: table.shards, 'requests.cache.enable': false },
      properties: isDynamic ? table.dynamicProperties : explicit,
      stamp: stampPrefix + dataset.seed,
      count: table.count,
      documents: table.rows,
    };
    await replaceIndex(cluster, index, log);
  }
}

async function inspectTable(postgres: pg.Client, name: string): Promise<IndexState | undefined> {
  if (!(await postgres.query('SELECT to_regclass($1) AS oid', [name])).rows[0].oid) return undefined;
  const sql = `SELECT count(*)::float8 AS count, obj_description($1::regclass, 'pg_class') AS stamp FROM ${name}`;
  return (await postgres.query<IndexState>(sql, [name])).rows[0];
}

function* copyText(table: Table) {
  const line = (row: object) =>
    `${Object.values(row)
      .map((value) => value ?? '\\N')
      .join('\t')}\n`;
  for (const batch of batches(table.rows(), 10_000)) yield batch.map(line).join('');
}

export async function loadPostgres(postgres: pg.Client, dataset: Dataset, log: Log): Promise<void> {
  for (const table of tablesOf(dataset)) {
    const { name, columns, count } = table;
    if (!needsLoading(`PostgreSQL table ${name}`, await inspectTable(postgres, name), count, dataset.seed)) continue;
    log(`Loading ${name} into PostgreSQL...`);
    const definition = Object.entries(columns).map(([column, [, type]]) => `${column} ${type}`);
    await postgres.query(`BEGIN; DROP TABLE IF EXISTS ${name}; CREATE TABLE ${name} (${definition.join(', ')})`);
    // Frozen, so that no vacuum starts while queries are being timed.
    await pipeline(copyText(table), postgres.query(copyFrom(`COPY ${name} FROM STDIN (FREEZE)`)));
    await postgres.query(`COMMENT ON TABLE ${name} IS ${quoteLiteral(stampPrefix + dataset.seed)}; COMMIT`);
    await postgres.query(`VACUUM ANALYZE ${name}`);
  }
}
