import { delimiter } from 'node:path';
import { startOpenSearch } from '#src/local/opensearch.js';
import { installPostgres, startPostgres } from '../../support/postgres.js';
import { startServer } from '../../support/server.js';
import { loadTables } from './tables.js';

const log = console.error;

/** Never the servers of ES_URL and PG_URL: whole catalogs are compared, and the demo sample replaces indices. */
export async function startStage() {
  const [cluster, postgres] = await Promise.all([startOpenSearch({ log }), startPostgres({ log })]);
  const services = { ES_URL: cluster.url, PG_URL: postgres.url };
  Object.assign(process.env, services);
  await loadTables();
  const server = await startServer();
  return {
    env: {
      ...services,
      ELASTIGRES_URL: server.url,
      PATH: `${await installPostgres(log)}${delimiter}${process.env.PATH}`,
    },
    async stop() {
      await server.close();
      await Promise.all([cluster.stop(), postgres.stop()]);
    },
  };
}
