// Requests and answers as Connect's REST API lays them out.
import type { IncomingMessage, ServerResponse } from 'node:http';

export class RestError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

export interface Call {
  /** The path's variable segments, decoded. */
  readonly parts: readonly string[];
  readonly query: URLSearchParams;
  readonly origin: string;
  body(this: void): Promise<unknown>;
}

export interface Answer {
  readonly status: number;
  readonly body?: unknown;
  readonly headers?: Record<string, string>;
}

/** A connector must fit in one Kafka record. */
const MAX_BODY_BYTES = 256 << 10;

export const ok = (body: unknown): Answer => ({ status: 200, body });

export async function readJson(request: IncomingMessage): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? ''))
    throw new RestError(415, 'HTTP 415 Unsupported Media Type');
  const tooLarge = new RestError(413, `A request may hold ${MAX_BODY_BYTES >> 10} kB.`, { connection: 'close' });
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_BODY_BYTES) throw tooLarge;
    chunks.push(chunk);
  }
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    // The parser's own message may quote a password.
    const [place = ''] = / at position \d+/.exec((error as Error).message) ?? [];
    throw new RestError(400, `The body is not JSON in UTF-8${place}.`);
  }
}

export function send(response: ServerResponse, { status, body, headers }: Answer): void {
  const text = body === undefined ? '' : JSON.stringify(body);
  response.writeHead(status, {
    ...(text && { 'content-type': 'application/json' }),
    ...(status !== 204 && { 'content-length': Buffer.byteLength(text) }),
    'x-content-type-options': 'nosniff',
    ...headers,
  });
  response.end(text);
}
