// Connectors and tasks as the REST API shows them.
import { createRequire } from 'node:module';
import type { Connector } from '../connector-store.js';
import type { Worker } from '../worker.js';
import { RestError, type Answer, type Call } from './http.js';

export interface TaskState {
  readonly id: number;
  readonly state: string;
  readonly worker_id: string | null;
  readonly trace?: string;
  readonly version: string;
}

export const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };
/** Clients read the root's version as Kafka's, and decide by it which calls to make. */
const API_VERSION = '4.0.0';

export function existing(connector: Connector | undefined, name: string): Connector {
  if (connector) return connector;
  throw new RestError(404, `Connector ${name} not found`);
}

export const named = (worker: Worker, { parts: [name] }: Call): Connector =>
  existing(worker.connectors.get(name!), name!);

export function taskIdOf({ name, runs }: Connector, text: string): number {
  if (/^\d+$/.test(text) && Number(text) < runs.length) return Number(text);
  throw new RestError(404, `Unknown task: ${name}-${text}`);
}

export function root({ kafka }: Worker): object {
  return { version: `${API_VERSION}-elastigres`, commit: version, kafka_cluster_id: kafka.clusterId };
}

export function health({ isInGroup }: Worker): Answer {
  return isInGroup
    ? {
        status: 200,
        body: { status: 'healthy', message: 'Worker has completed startup and is ready to handle requests.' },
      }
    : { status: 503, body: { status: 'unhealthy', message: 'Worker is outside its group.' } };
}

export function infoOf({ name, config, runs }: Connector): object {
  return { name, config, tasks: runs.map((_, task) => ({ connector: name, task })), type: 'sink' };
}

/** A report counts only if it is about the task's present run, and comes from its present owner. */
export function taskStateOf(worker: Worker, { name, runs }: Connector, id: number): TaskState {
  const owner = worker.ownerOf(name, id);
  const reported = worker.statuses.task(name, id);
  const status = reported?.worker === owner?.instance ? reported : undefined;
  const isCurrent = status?.run === runs[id];
  const state = !status ? 'UNASSIGNED' : isCurrent ? status.state : 'RESTARTING';
  return { id, state, worker_id: owner?.address ?? null, trace: isCurrent ? status?.trace : undefined, version };
}

interface Status {
  readonly name: string;
  readonly connector: object;
  readonly tasks: readonly TaskState[];
  readonly type: 'sink';
}

export function statusOf(worker: Worker, connector: Connector): Status {
  const owner = worker.ownerOf(connector.name, 0);
  return {
    name: connector.name,
    connector: { state: owner ? connector.state : 'UNASSIGNED', worker_id: owner?.address ?? null, version },
    tasks: connector.runs.map((_, id) => taskStateOf(worker, connector, id)),
    type: 'sink',
  };
}

export function list(worker: Worker, { query }: Call): object {
  const connectors = worker.connectors.all();
  const wanted = query.getAll('expand');
  if (wanted.length === 0) return connectors.map(({ name }) => name);
  const expand = (connector: Connector): object => ({
    ...(wanted.includes('status') && { status: statusOf(worker, connector) }),
    ...(wanted.includes('info') && { info: infoOf(connector) }),
  });
  return Object.fromEntries(connectors.map((connector) => [connector.name, expand(connector)]));
}

export function tasks(worker: Worker, call: Call): object {
  const { name, config, runs } = named(worker, call);
  return runs.map((_, task) => ({ id: { connector: name, task }, config }));
}

export function taskStatus(worker: Worker, call: Call): TaskState {
  const connector = named(worker, call);
  return taskStateOf(worker, connector, taskIdOf(connector, call.parts[1]!));
}

export function topics({ statuses }: Worker, { parts: [name] }: Call): object {
  return { [name!]: { topics: statuses.topics(name!) } };
}
