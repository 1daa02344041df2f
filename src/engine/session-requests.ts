import type { SessionRequest, StatementContext } from '../sql/result.js';

/** A DO block can raise anything under the request's code, so this trusts nothing. */
function parseRequest(text: string): SessionRequest | undefined {
  try {
    const { kind, processId } = JSON.parse(text) as Record<string, unknown>;
    if (kind === 'activity' || kind === 'connection' || kind === 'cursors' || kind === 'preparedStatements')
      return { kind };
    return (kind === 'cancel' || kind === 'terminate') && typeof processId === 'number'
      ? { kind, processId }
      : undefined;
  } catch {
    return undefined;
  }
}

/** Takes and gives JSON. */
export function answerSessionRequest(text: string, { askSessions }: StatementContext): string {
  const request = parseRequest(text);
  return JSON.stringify((request && askSessions?.(request)) ?? []);
}
