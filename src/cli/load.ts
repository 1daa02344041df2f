import { constants } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readLogFormat } from '../config/operation.js';
import { readBoolean, readFlag, readSetting, wholeNumber } from '../config/values.js';
import { explained } from '../loader/advice.js';
import { Loader } from '../loader/loader.js';
import { printable, Report } from '../loader/report.js';
import { readBasicSettings, readBatch } from '../loader/settings/basic.js';
import { readTables } from '../loader/settings/tables.js';
import { setLogFormat } from '../monitor/log.js';
import type { LoadFlags } from './load-commands.js';

const LOG_FILE = 'logs/hdfs2es.log';
/** The longest wait that a timer can hold. */
const MAX_SECONDS = 2_147_483;

/** In milliseconds; undefined for a single scan. */
function intervalOf(repeat: string, seconds: string | undefined): number | undefined {
  if (!readSetting('the third argument', repeat, readBoolean)) return undefined;
  if (seconds === undefined) throw new Error('give the seconds from one scan to the next, as in "true 2000".');
  return 1000 * readSetting('the seconds between scans', seconds, wholeNumber(1, MAX_SECONDS));
}

/** The first signal ends the process once its jobs on YARN are killed, and a second at once. */
function stopOnSignal(loader: Loader): void {
  const stop = (signal: NodeJS.Signals): void => {
    process.off('SIGINT', stop).off('SIGTERM', stop);
    void loader.stopJobs().then(() => process.exit(128 + constants.signals[signal]));
  };
  process.on('SIGINT', stop).on('SIGTERM', stop);
}

export async function load(
  given: { basic: string; tables: string; repeat: string; seconds?: string },
  { config, dryRun, logFormat }: LoadFlags,
): Promise<void> {
  const interval = intervalOf(given.repeat, given.seconds);
  const settings = readBasicSettings(given.basic, config);
  const tables = readTables(given.tables, settings.hadoop);
  const report = new Report(dryRun ? undefined : LOG_FILE);
  const loader = new Loader(settings, report);
  setLogFormat(readFlag('--log-format', logFormat, readLogFormat) ?? (interval === undefined ? 'text' : 'auto'));
  stopOnSignal(loader);
  if (dryRun) {
    const lines = await loader.dryRun(tables);
    // The process ends when we return, and a pipe may be slow to take a long plan.
    await new Promise((written) => process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''), written));
  } else {
    for (;;) {
      const start = performance.now();
      await loader.scan(tables);
      if (interval === undefined) break;
      await sleep(Math.max(0, start + interval - performance.now()));
    }
  }
  await loader.close();
  process.exitCode = report.exitStatus;
}

export async function reload(
  { basic, directory, batch }: { basic: string; directory: string; batch?: string },
  { config, logFormat }: LoadFlags,
): Promise<void> {
  const rows = readFlag('the batch', batch, readBatch);
  const settings = readBasicSettings(basic, config);
  const report = new Report(LOG_FILE);
  const loader = new Loader(settings, report);
  setLogFormat(readFlag('--log-format', logFormat, readLogFormat) ?? 'text');
  const isRelative = !/^(\/|[a-z][a-z\d+.-]*:\/)/i.test(directory);
  await loader.reload(isRelative ? `file://${resolve(directory)}` : directory, rows).catch((error: Error) => {
    throw new Error(explained(error));
  });
  await loader.close();
  process.exitCode = report.exitStatus;
}
