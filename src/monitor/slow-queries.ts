import { scanSync, type ScanToken } from 'libpg-query';
import type { SlowQuerySettings } from '../config/operation.js';
import type { StatementReport } from './contract.js';
import { writeLog } from './log.js';

/** Words, quoted names, parameters and operators. Whatever else a token is, it is hidden. */
const HARMLESS = /^([\p{L}_][\p{L}\p{N}_$]*|".*"|\$\d+|(?!--|\/\*)[-+*/<>=~!@#%^&|`?,.:;()[\]]+)$/su;

/** The tokens of as much of the text as can be read. It may have been cut within a string or a comment. */
function leadingTokens(text: string): ScanToken[] {
  for (const part of [text, text.slice(0, text.search(/['"]|\$(?!\d)|\/\*/))]) {
    try {
      return scanSync(part).tokens;
    } catch {
      // The shorter part ends before any string.
    }
  }
  return [];
}

/** Constants and comments are where passwords and personal data stand. */
export function withoutConstants(sql: string): string {
  return leadingTokens(sql)
    .map(({ text, start }, i, tokens) => {
      const gap = i > 0 && start > tokens[i - 1]!.end ? ' ' : '';
      return gap + (HARMLESS.test(text) ? text : '?');
    })
    .join('');
}

/** Neither the values of parameters nor the error's message, which may quote them, are ever logged. */
export function logIfSlow(report: StatementReport, { thresholdMs, showsConstants }: SlowQuerySettings): void {
  const { durationMs, rows, sqlState, user, application, client, processId, text } = report;
  if (durationMs < thresholdMs) return;
  writeLog('warn', 'slow query', {
    duration_ms: Math.round(durationMs),
    rows,
    sqlstate: sqlState,
    user,
    application: application || undefined,
    client,
    pid: processId,
    query: showsConstants ? text : withoutConstants(text),
  });
}
