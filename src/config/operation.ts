// Settings for whoever runs the server: logs, monitoring, stopping and limits.
import { totalmem } from 'node:os';
import {
  InvalidValue,
  oneOf,
  readDuration,
  readHost,
  readListeningPort,
  readFlag,
  wholeNumber,
  type Values,
} from './values.js';

const MEBIBYTE = 2 ** 20;
const GIBIBYTE = 2 ** 30;
const TEBIBYTE = 2 ** 40;
const SIZE_UNITS: Readonly<Record<string, number>> = { kb: 1024, mb: MEBIBYTE, gb: GIBIBYTE, tb: TEBIBYTE };

function bytesIn(text: string): number {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?)\s*([kmgt]b)$/.exec(text.toLowerCase()) ?? [];
  return Math.round(Number(number) * (SIZE_UNITS[unit] ?? NaN));
}

function size(min: string, max: string): (text: string) => number {
  return (text) => {
    if (bytesIn(text) >= bytesIn(min) && bytesIn(text) <= bytesIn(max)) return bytesIn(text);
    throw new InvalidValue(`must be a size from ${min} to ${max} with its unit, not ${JSON.stringify(text)}`);
  };
}

function readTime(text: string): number {
  return /^0(m?s)?$/.test(text) ? 0 : readDuration(text);
}

export const readLogFormat = oneOf('auto', 'text', 'json');
export type LogFormat = ReturnType<typeof readLogFormat>;

export const operationReaders = {
  'elastigres.log.format': readLogFormat,
  'elastigres.log.slow-query-time': (text: string): number => (/^off$/i.test(text) ? Infinity : readTime(text)),
  'elastigres.log.query-text': oneOf('redacted', 'full'),
  'elastigres.monitor.host': readHost,
  'elastigres.monitor.port': readListeningPort,
  'elastigres.shutdown-grace-time': readTime,
  'elastigres.max-connections': wholeNumber(1, 100_000),
  'elastigres.max-running-statements': wholeNumber(1, 64),
  'elastigres.max-memory': size('256MB', '1TB'),
  'elastigres.max-memory-per-statement': size('128MB', '2GB'),
  'elastigres.max-spool-size': size('1MB', '1024TB'),
  'elastigres.max-temporary-size-per-statement': size('1MB', '1TB'),
};

export type OperationValues = Values<typeof operationReaders>;

export interface OperationFlags {
  readonly logFormat?: string;
  readonly monitorPort?: string;
  readonly monitorHost?: string;
}

export interface SlowQuerySettings {
  /** Infinity when none is logged. */
  readonly thresholdMs: number;
  readonly showsConstants: boolean;
}

export interface ResourceLimits {
  readonly connections: number;
  readonly runningStatements: number;
  /** Of all engines together. */
  readonly memoryBytes: number;
  readonly statementMemoryBytes: number;
  /** Unread results and scrollable cursors, of all sessions together. */
  readonly spoolBytes: number;
  readonly statementTemporaryBytes: number;
}

export interface OperationSettings {
  readonly logFormat: LogFormat;
  readonly slowQueries: SlowQuerySettings;
  /** Absent when there are no metrics and no health endpoints. */
  readonly monitor?: { readonly host: string; readonly port: number };
  readonly shutdownGraceMs: number;
  readonly limits: ResourceLimits;
}

/** The container's memory, or else the machine's. */
function availableMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

/** A flag wins over the file. With neither, these are the defaults. */
export function operationSettings(flags: OperationFlags = {}, file: OperationValues = {}): OperationSettings {
  const host = readFlag('--monitor-host', flags.monitorHost, readHost) ?? file['elastigres.monitor.host'];
  const port = readFlag('--monitor-port', flags.monitorPort, readListeningPort) ?? file['elastigres.monitor.port'];
  if (host !== undefined && port === undefined)
    throw new Error('the monitor has an address but no port. Give --monitor-port, or set elastigres.monitor.port.');
  return {
    logFormat: readFlag('--log-format', flags.logFormat, readLogFormat) ?? file['elastigres.log.format'] ?? 'auto',
    slowQueries: {
      thresholdMs: file['elastigres.log.slow-query-time'] ?? 5000,
      showsConstants: file['elastigres.log.query-text'] === 'full',
    },
    monitor: port === undefined ? undefined : { host: host ?? '127.0.0.1', port },
    shutdownGraceMs: file['elastigres.shutdown-grace-time'] ?? 20_000,
    limits: {
      connections: file['elastigres.max-connections'] ?? 2000,
      runningStatements: file['elastigres.max-running-statements'] ?? 5,
      memoryBytes: file['elastigres.max-memory'] ?? Math.floor(availableMemory() / 2),
      statementMemoryBytes: file['elastigres.max-memory-per-statement'] ?? GIBIBYTE,
      spoolBytes: file['elastigres.max-spool-size'] ?? 16 * GIBIBYTE,
      statementTemporaryBytes: file['elastigres.max-temporary-size-per-statement'] ?? 16 * GIBIBYTE,
    },
  };
}
