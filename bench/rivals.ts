import { availableParallelism } from 'node:os';
import { log } from '#src/cli/output.js';
import type { Cluster } from '#src/elastic/cluster.js';
import { compare, counted, postgresContender, type Contender } from './comparison.js';
import { drainScroll, floors, scrolledFloors } from './floors.js';
import type { Options } from './options.js';
import type { Stage } from './stage.js';
import { startTrino, trinoRows } from './trino.js';

function floorOf(cluster: Cluster): Contender {
  return {
    title: 'cluster',
    prepare: async ({ name }) => {
      const query = scrolledFloors[name];
      if (query) return () => drainScroll(cluster, 'weblogs', query);
      const body = floors[name];
      return body && (() => cluster.json({ method: 'POST', path: 'weblogs/_search', body }));
    },
  };
}

export async function compareWithTrino(stage: Stage, ours: Contender[], options: Options): Promise<string[]> {
  const { clusterUrl, cluster, postgres, schedule } = stage;
  const setting = `${options.rows.toLocaleString('en')} rows on ${availableParallelism()} cores`;
  const chart = options.chart === undefined ? undefined : { path: options.chart, setting };
  const core = { title: 'core', queries: options.core, ours, floor: floorOf(cluster), chart };
  if (!options.trino) return compare(core, postgres, schedule);
  const { url, stop } = await startTrino(clusterUrl, log);
  try {
    if (!options.quick) {
      // The first queries would otherwise be timed while the JVM still compiles.
      log('Warming Trino up...');
      for (const { sql } of options.core) await trinoRows(url, sql);
    }
    const rival: Contender = {
      title: 'Trino',
      prepare: async ({ sql }, expected) => counted(() => trinoRows(url, sql), expected),
    };
    return await compare({ ...core, rival }, postgres, schedule);
  } finally {
    await stop();
  }
}

export function compareWithPostgres(
  { postgres, schedule }: Stage,
  ours: Contender[],
  options: Options,
): Promise<string[]> {
  const rival = postgresContender(postgres);
  return compare({ title: 'dashboards', queries: options.dashboards, ours, rival }, postgres, schedule);
}
