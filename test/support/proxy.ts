import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { reservePort } from '#src/local/port.js';
import { clusterUrl } from './services.js';

export interface ProxiedRequest {
  method: string;
  /** With its query string. */
  path: string;
  body: string;
}

export interface ProxiedReply {
  status: number;
  body: string;
  /** Hangs up after this many bytes of the body; at 0, before the head too. */
  hangUpAfter?: number;
}

/** Answers in the cluster's place, perhaps after asking it through `forward`, which sends `request` as it is by then. */
export type Fault = (
  forward: () => Promise<ProxiedReply>,
  request: ProxiedRequest,
) => ProxiedReply | Promise<ProxiedReply>;

interface Rule {
  matches: (request: ProxiedRequest) => boolean;
  fault: Fault;
  times: number;
  /** How many requests it has met. */
  hits: number;
}

/** Stands on loopback before the real cluster, notes what passes, and spoils what it is told to. */
export class FaultProxy {
  requests: ProxiedRequest[] = [];
  /** Every scroll that the cluster has named since `reset`, and those of them that nobody has cleared. */
  readonly scrolls = { seen: new Set<string>(), open: new Set<string>() };
  /** The scrolls and points in time that the cluster holds, and whether an untouched reply has told their ids. */
  readonly snapshots = new Map<string, { kind: 'scroll' | 'pointInTime'; isTold: boolean }>();
  readonly #released = new Set<string>();
  #rules: Rule[] = [];
  #port = 0;
  // It hangs up only when told to, and not on a connection that has been idle for a while.
  readonly #server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    this.#answer(request, response).catch(() => response.destroy());
  });

  /** The cluster seems not to have the APIs that `isUnknown` matches. */
  constructor(private readonly isUnknown: Rule['matches'] = () => false) {
    this.reset();
  }

  get url() {
    return `http://127.0.0.1:${this.#port}`;
  }

  /** After `stop`, it comes back on the same port. */
  async start() {
    this.#port ||= await reservePort();
    await once(this.#server.listen(this.#port, '127.0.0.1'), 'listening');
    return this;
  }

  async stop() {
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    await closed;
  }

  inject(matches: Rule['matches'], fault: Fault, times = Infinity): Readonly<Rule> {
    const rule = { matches, fault, times, hits: 0 };
    this.#rules.push(rule);
    return rule;
  }

  reset() {
    this.#rules = [];
    this.inject(this.isUnknown, refuse(400, 'illegal_argument_exception', 'no handler found'));
    this.requests = [];
    this.scrolls.seen.clear();
    this.scrolls.open.clear();
  }

  async #answer(incoming: IncomingMessage, response: ServerResponse) {
    const request = { method: incoming.method!, path: incoming.url!, body: await text(incoming) };
    this.requests.push({ ...request });
    const rule = this.#rules.find(({ matches, times, hits }) => hits < times && matches(request));
    if (rule) rule.hits++;
    const forward = () => this.#forward(request);
    const { status, body, hangUpAfter } = await (rule ? rule.fault(forward, request) : forward());
    const snapshot = this.snapshots.get(snapshotIdIn(body));
    if (snapshot && !rule && !response.destroyed) snapshot.isTold = true;
    if (hangUpAfter === 0) return void response.destroy();
    const bytes = Buffer.from(body);
    response.writeHead(status, { 'content-type': 'application/json', 'content-length': bytes.length });
    if (hangUpAfter === undefined) response.end(bytes);
    else response.write(bytes.subarray(0, hangUpAfter), () => response.destroy());
  }

  async #forward({ method, path, body }: ProxiedRequest): Promise<ProxiedReply> {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(clusterUrl() + path, { method, headers, body: body || undefined });
    const reply = { status: response.status, body: await response.text() };
    const id = /^\{"_scroll_id":"([^"]+)"/.exec(reply.body)?.[1];
    if (id && !this.scrolls.seen.has(id)) for (const ids of Object.values(this.scrolls)) ids.add(id);
    if (method === 'DELETE')
      for (const cleared of JSON.parse(body || '{}').scroll_id ?? []) this.scrolls.open.delete(cleared);
    this.#noteSnapshots({ method, path, body }, reply);
    return reply;
  }

  #noteSnapshots({ method, body }: ProxiedRequest, reply: ProxiedReply) {
    const id = snapshotIdIn(reply.body);
    if (id && !this.snapshots.has(id) && !this.#released.has(id))
      this.snapshots.set(id, { kind: reply.body.startsWith('{"pit_id"') ? 'pointInTime' : 'scroll', isTold: false });
    if (method !== 'DELETE') return;
    for (const released of Object.values<string>(JSON.parse(body || '{}')).flat()) {
      this.snapshots.delete(released);
      this.#released.add(released);
    }
  }
}

const snapshotIdIn = (body: string) => /^\{"(?:_scroll_id|pit_id)":"([^"]+)"/.exec(body)?.[1] ?? '';

export const usesPointInTime = ({ path }: ProxiedRequest) => path.includes('/point_in_time');
export const opensScroll = ({ path }: ProxiedRequest) => /[?&]scroll=/.test(path);
export const continuesScroll = ({ method, path }: ProxiedRequest) => method === 'POST' && path === '/_search/scroll';

/** An error as the cluster lays it out. */
export function refuse(status: number, type: string, reason: string): Fault {
  return () => ({ status, body: JSON.stringify({ error: { root_cause: [{ type, reason }], type, reason }, status }) });
}

/** Changes the cluster's real reply. */
export function alter(change: (reply: ReturnType<typeof JSON.parse>) => unknown): Fault {
  return async (forward) => {
    const { status, body } = await forward();
    const reply = JSON.parse(body);
    await change(reply);
    return { status, body: JSON.stringify(reply) };
  };
}

/** Hangs up after this share of the cluster's real reply. */
export function cutOff(share: number): Fault {
  return async (forward) => {
    const reply = await forward();
    return { ...reply, hangUpAfter: Math.floor(reply.body.length * share) };
  };
}
