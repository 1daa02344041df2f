import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { SqlError } from './error.js';
import type { PlacedStatement } from './parser.js';

export type ParserReply = { readonly json: string } | Pick<SqlError, 'code' | 'message' | 'diagnostics'>;

/** From this many characters on, parsing would hold up the other sessions for longer than a thread takes to start. */
export const LONG_SCRIPT = 128 * 1024;

let lastTurn: Promise<unknown> = Promise.resolve();

async function parseInThread(script: string, signal: AbortSignal): Promise<PlacedStatement[]> {
  signal.throwIfAborted();
  const worker = new Worker(new URL('./parser-thread.js', import.meta.url), { workerData: script, execArgv: [] });
  try {
    const [reply] = (await once(worker, 'message', { signal })) as [ParserReply];
    if ('json' in reply) return JSON.parse(reply.json) as PlacedStatement[];
    throw new SqlError(reply.code, reply.message, reply.diagnostics);
  } finally {
    void worker.terminate();
  }
}

/** As `parseScript`, one script at a time. The thread's end frees the parser's heap, which never shrinks. */
export function parseLongScript(script: string, signal: AbortSignal): Promise<PlacedStatement[]> {
  const parsing = lastTurn.then(() => parseInThread(script, signal));
  lastTurn = parsing.then(
    () => {},
    () => {},
  );
  return parsing;
}
