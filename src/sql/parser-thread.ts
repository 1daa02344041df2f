// The entry point of a thread that parses one long script and ends.
import { parentPort, workerData } from 'node:worker_threads';
import { SqlError } from './error.js';
import type { ParserReply } from './long-scripts.js';
import { parseScript } from './parser.js';

function parse(script: string): ParserReply {
  try {
    // JSON is read several times faster than a posted tree.
    return { json: JSON.stringify(parseScript(script)) };
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    return { code: error.code, message: error.message, diagnostics: error.diagnostics };
  }
}

parentPort?.postMessage(parse(workerData as string));
