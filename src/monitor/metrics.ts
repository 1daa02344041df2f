import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { StatementReport, Usage } from './contract.js';

const DURATION_BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120];

export class Metrics {
  readonly #registry = new Registry();
  readonly #statements = new Counter({
    ...this.#named('statements_total', 'Statements, by the class of their SQLSTATE. 00 is success.'),
    labelNames: ['class'],
  });
  readonly #durations = new Histogram({
    ...this.#named('statement_duration_seconds', 'How long statements took.'),
    buckets: DURATION_BUCKETS,
  });
  readonly #rows = new Counter(this.#named('rows_sent_total', 'Rows sent to clients.'));
  readonly #replies = new Counter({
    ...this.#named('cluster_replies_total', 'Replies from the cluster, by HTTP status.'),
    labelNames: ['status'],
  });
  readonly #losses = new Counter(
    this.#named('cluster_requests_lost_total', 'Requests to the cluster that broke off, timed out or were cancelled.'),
  );
  /** undici, the cluster's client, announces every request. */
  readonly #channels = Object.entries({
    'undici:request:headers': (message: unknown) =>
      this.#replies.inc({ status: (message as { response: { statusCode: number } }).response.statusCode }),
    'undici:request:error': () => this.#losses.inc(),
  });

  constructor(usage: () => Usage, isReady: () => Promise<boolean>) {
    collectDefaultMetrics({ register: this.#registry });
    this.#gauge('ready', '1 if /health/ready would answer 200.', async () => Number(await isReady()));
    this.#gauge('waiting_statements', 'Statements that wait for an engine.', () => usage().waitingStatements);
    this.#gauge('engine_memory_bytes', "The engines' heaps.", () => usage().engineMemoryBytes);
    this.#gauge('spool_bytes', 'Unread results and rows of scrollable cursors.', () => usage().spoolBytes);
    this.#gaugeByState('sessions', 'Sessions that are logged in.', () => usage().sessions);
    this.#gaugeByState('engines', 'Embedded PostgreSQL engines.', () => usage().engines);
    for (const [name, listener] of this.#channels) subscribe(name, listener);
  }

  get contentType(): string {
    return this.#registry.contentType;
  }

  count({ sqlState, durationMs, rows }: StatementReport): void {
    // A DO block can raise any code, and each label would be kept for good.
    this.#statements.inc({ class: sqlState.slice(0, 2) });
    this.#durations.observe(durationMs / 1000);
    this.#rows.inc(rows);
  }

  text(): Promise<string> {
    return this.#registry.metrics();
  }

  close(): void {
    for (const [name, listener] of this.#channels) unsubscribe(name, listener);
  }

  #named(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `elastigres_${name}`, help, registers: [this.#registry] };
  }

  #gauge(name: string, help: string, read: () => number | Promise<number>): void {
    const gauge: Gauge = new Gauge({ ...this.#named(name, help), collect: async () => gauge.set(await read()) });
  }

  #gaugeByState(name: string, help: string, read: () => Readonly<Record<string, number>>): void {
    const gauge: Gauge = new Gauge({
      ...this.#named(name, help),
      labelNames: ['state'],
      collect: () => Object.entries(read()).forEach(([state, count]) => gauge.set({ state }, count)),
    });
  }
}
