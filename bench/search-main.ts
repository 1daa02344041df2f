// Runs the search suite alone, on a cluster that has the benchmark's indices: ES_URL=… node --import tsx bench/search-main.ts
import { log } from '#src/cli/output.js';
import { Cluster } from '#src/elastic/cluster.js';
import { withElastigres } from './elastigres.js';
import { measureSearch } from './search.js';
import { quick, thorough } from './timing.js';

const url = process.env.ES_URL;
const schedule = process.argv.includes('--quick') ? quick : thorough;
const failures = url
  ? await withElastigres(url, ({ client }) => measureSearch(client, new Cluster({ url }), schedule))
  : ['Set ES_URL to a cluster that "npm run bench" has loaded.'];
for (const failure of failures) log(failure);
process.exit(failures.length > 0 ? 1 : 0);
