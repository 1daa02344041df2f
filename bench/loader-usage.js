// Imported into a process that is being measured, to print what it has used when it ends.
import { existsSync, readFileSync } from 'node:fs';

const STATUS = '/proc/self/status';

process.on('exit', () => {
  const usage = process.resourceUsage();
  // On Linux, maxRSS starts at the size of the parent process.
  const peak = existsSync(STATUS) ? /VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, 'utf8'))?.[1] : undefined;
  console.log(JSON.stringify({ ...usage, maxRSS: Number(peak ?? usage.maxRSS) }));
});
