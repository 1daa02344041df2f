// The sink's benchmark alone, which needs no search cluster: node --import tsx bench/sink-main.ts [RECORDS]
import { log } from '#src/cli/output.js';
import { readSetting, wholeNumber } from '#src/config/values.js';
import { measureSink } from './sink.js';

const failures = await measureSink(readSetting('RECORDS', process.argv[2] ?? '1000000', wholeNumber(100, 100_000_000)));
if (failures.length > 0) log(`\nFailed:\n${failures.join('\n')}`);
process.exit(failures.length > 0 ? 1 : 0);
