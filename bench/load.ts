import { pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { batches, inspectIndex, replaceIndex, type IndexState } from '#src/demo/indices.js';
import type { Cluster } from '#src/elastic/cluster.js';
import type { Log } from '#src/local/conda.js';
import { quoteLiteral, quoteIdentifier } from '#src/sql/quote.js';
import type { Row, Table } from './tables.js';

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

function* documentsOf({ rows, document = (row) => row }: Table) {
  for (const row of rows()) yield document(row);
}

export async function loadCluster(cluster: Cluster, tables: readonly Table[], seed: number, log: Log): Promise<void> {
  for (const table of tables) {
    const { name, count } = table;
    if (!needsLoading(`index ${name}`, await inspectIndex(cluster, name), count, seed)) continue;
    const explicit = Object.fromEntries(Object.entries(table.columns).map(([column, [mapping]]) => [column, mapping]));
    const index = {
      name,
      // With the request cache on, a repeated aggregation would be timed as a cache hit.
      settings: { number_of_shards: table.shards, 'requests.cache.enable': false },
      properties: table.isDynamic ? (table.dynamicProperties ?? {}) : explicit,
      stamp: stampPrefix + seed,
      count,
      documents: () => documentsOf(table),
    };
    await replaceIndex(cluster, index, log);
  }
}

async function inspectTable(postgres: pg.Client, name: string): Promise<IndexState | undefined> {
  if (!(await postgres.query('SELECT to_regclass($1) AS oid', [name])).rows[0].oid) return undefined;
  const sql = `SELECT count(*)::float8 AS count, obj_description($1::regclass, 'pg_class') AS stamp FROM ${name}`;
  return (await postgres.query<IndexState>(sql, [name])).rows[0];
}

function copyValue(value: Row[string], sqlType: string): string {
  if (value === undefined) return '\\N';
  const text = typeof value === 'object' ? JSON.stringify(value) : String(value);
  return (sqlType.endsWith('[]') ? `{${text.slice(1, -1)}}` : text).replaceAll('\\', '\\\\');
}

function* copyText({ rows, columns }: Table) {
  const types = Object.entries(columns);
  const line = (row: Row) => `${types.map(([name, [, sqlType]]) => copyValue(row[name], sqlType)).join('\t')}\n`;
  for (const batch of batches(rows(), 10_000)) yield batch.map(line).join('');
}

export async function loadPostgres(
  postgres: pg.Client,
  tables: readonly Table[],
  seed: number,
  log: Log,
): Promise<void> {
  for (const table of tables) {
    const { name, columns, count } = table;
    if (!needsLoading(`PostgreSQL table ${name}`, await inspectTable(postgres, name), count, seed)) continue;
    log(`Loading ${name} into PostgreSQL...`);
    const definition = Object.entries(columns).map(([column, [, type]]) => `${quoteIdentifier(column)} ${type}`);
    await postgres.query(`BEGIN; DROP TABLE IF EXISTS ${name}; CREATE TABLE ${name} (${definition.join(', ')})`);
    // Frozen, so that no vacuum starts while queries are being timed.
    await pipeline(copyText(table), postgres.query(copyFrom(`COPY ${name} FROM STDIN (FREEZE)`)));
    await postgres.query(`COMMENT ON TABLE ${name} IS ${quoteLiteral(stampPrefix + seed)}; COMMIT`);
    await postgres.query(`VACUUM ANALYZE ${name}`);
  }
}
