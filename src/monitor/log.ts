// The process's log. It goes to standard error, since standard output is for what the user is to copy.
import type { LogFormat } from '../config/operation.js';

export type Level = 'info' | 'warn' | 'error';
export type LogFields = Readonly<Record<string, string | number | boolean | undefined>>;

let isJson = false;

/** Hides the user and password of any URL, however badly they are escaped. */
export function withoutCredentials(text: string): string {
  return text.replaceAll(/(:\/\/).*@/g, '$1***@');
}

/** A command that runs as a service calls this once its settings are read. Until then, lines are plain text. */
export function setLogFormat(format: LogFormat): void {
  isJson = format === 'auto' ? !process.stderr.isTTY : format === 'json';
}

function toJson(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) => (typeof part === 'string' ? withoutCredentials(part) : part));
}

/** Text from outside belongs in `fields`, which are quoted, so that it cannot pass for a line of its own. */
export function writeLog(level: Level, message: string, fields: LogFields = {}): void {
  if (isJson) {
    const time = new Date().toISOString();
    return console.error(toJson({ time, level, message: message.replace(/^elastigres: /, ''), ...fields }));
  }
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}=${toJson(value)}`],
  );
  console.error([withoutCredentials(message), ...pairs].join(' '));
}
