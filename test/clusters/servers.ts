// The servers that the tests can run on, by name.
import { startOpenSearch } from '#src/local/opensearch.js';
import type { Service } from '#src/local/service.js';
import { distributions } from './distributions.js';
import { startElasticsearch } from './elasticsearch.js';

type Start = (settings?: Record<string, unknown>) => Promise<Service>;

/** Later versions give an index one shard, and have a normalizer named `lowercase`. */
async function useLaterDefaults({ url }: Service) {
  const analysis = { normalizer: { lowercase: { filter: ['lowercase'] } } };
  const response = await fetch(`${url}/_template/later_defaults`, {
    method: 'PUT',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ index_patterns: ['*'], settings: { number_of_shards: 1, analysis } }),
  });
  if (!response.ok) throw new Error(await response.text());
}

export const servers = new Map<string, Start>([
  ...Object.entries(distributions).map(([line, distribution]): [string, Start] => [
    `elasticsearch-${line}`,
    async (settings) => {
      const server = await startElasticsearch(distribution, settings);
      if (line === '6.8') await useLaterDefaults(server);
      return server;
    },
  ]),
  ...(['2.19', '3.5'] as const).map((version): [string, Start] => [
    `opensearch-${version}`,
    (settings) => startOpenSearch({ version, settings, log: console.error }),
  ]),
]);
