// The loader's benchmark alone: node --import tsx bench/loader-main.ts [ROWS]
import { log } from '#src/cli/output.js';
import { readSetting, wholeNumber } from '#src/config/values.js';
import { startOpenSearch } from '#src/local/opensearch.js';
import { measureLoader } from './loader.js';

const rows = readSetting('the number of rows', process.argv[2] ?? '1000000', wholeNumber(1, 999_999_999));
const service = process.env.ES_URL ? undefined : await startOpenSearch({ heapMb: 2048, log });
const failures = await measureLoader(service?.url ?? process.env.ES_URL!, { rows, seed: 1 });
await service?.stop();
for (const failure of failures) log(failure);
process.exit(failures.length > 0 ? 1 : 0);
