import { writeLog, type LogFields } from '../monitor/log.js';

export { setLogFormat, withoutCredentials } from '../monitor/log.js';

/** Progress. */
export function log(message: string, fields?: LogFields): void {
  writeLog('info', message, fields);
}

/** A problem that the program outlives. */
export function warn(message: string, fields?: LogFields): void {
  writeLog('warn', message, fields);
}
