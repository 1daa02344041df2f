// The calls that change a connector.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../bytes/json.js';
import type { FlatConfig } from '../../sink/contract.js';
import { settingOf } from '../connector-config.js';
import type { Connector, TargetState } from '../connector-store.js';
import type { Worker } from '../worker.js';
import { existingTopics, flatConfigOf, problemsOf, refuseProblems } from './configs.js';
import { RestError, type Answer, type Call } from './http.js';
import { existing, infoOf, statusOf, taskIdOf, taskStateOf } from './views.js';

const targetStates: readonly TargetState[] = ['RUNNING', 'PAUSED', 'STOPPED'];

function newRuns(config: FlatConfig, state: TargetState): string[] {
  return Array.from({ length: state === 'STOPPED' ? 0 : settingOf(config, 'tasks.max') }, () => randomUUID());
}

function withName(name: string, config: FlatConfig): FlatConfig {
  if ((config.name ?? name) === name) return { ...config, name };
  throw new RestError(
    400,
    `Connector name configuration (${config.name}) doesn't match connector name in the URL (${name})`,
  );
}

/** `configure` sees the connector as it is at the moment of the change. */
async function store(
  worker: Worker,
  { origin }: Call,
  name: string,
  configure: (now?: Connector) => FlatConfig,
  initialState: TargetState = 'RUNNING',
): Promise<Answer> {
  const topics = await existingTopics(worker);
  let isNew = false;
  const connector = await worker.connectors.change(name, (now) => {
    const config = withName(name, configure(now));
    refuseProblems(problemsOf(worker, config, topics));
    isNew = !now;
    const state = now?.state ?? initialState;
    return now && isDeepStrictEqual(now.config, config) ? now : { name, config, state, runs: newRuns(config, state) };
  });
  const location = (): string => `${origin}/connectors/${encodeURIComponent(name)}`;
  return { status: isNew ? 201 : 200, body: infoOf(connector), headers: isNew ? { location: location() } : {} };
}

export async function create(worker: Worker, call: Call): Promise<Answer> {
  const body = await call.body();
  if (!isObject(body)) throw new RestError(400, 'The body must be a JSON object with name and config.');
  const { name: given, config, initial_state: wanted } = body;
  const name = typeof given === 'string' ? given.trim() : '';
  const state = targetStates.find(
    (known) => known === (typeof wanted === 'string' ? wanted.toUpperCase() : (wanted ?? 'RUNNING')),
  );
  if (!state) throw new RestError(400, `initial_state must be one of ${targetStates.join(', ')}.`);
  const configure = (now?: Connector): FlatConfig => {
    if (now) throw new RestError(409, `Connector ${name} already exists`);
    return flatConfigOf(config);
  };
  return store(worker, call, name, configure, state);
}

export async function putConfig(worker: Worker, call: Call): Promise<Answer> {
  const config = flatConfigOf(await call.body());
  return store(worker, call, call.parts[0]!.trim(), () => config);
}

export async function patchConfig(worker: Worker, call: Call): Promise<Answer> {
  const [name, patch] = [call.parts[0]!, await call.body()];
  return store(worker, call, name, (now) => flatConfigOf(patch, existing(now, name).config));
}

function update<Next extends Connector | undefined>(
  worker: Worker,
  { parts: [name] }: Call,
  decide: (now: Connector) => Next,
): Promise<Next> {
  return worker.connectors.change(name!, (now) => decide(existing(now, name!)));
}

export async function remove(worker: Worker, call: Call): Promise<Answer> {
  await update(worker, call, () => undefined);
  await worker.statuses.forget(call.parts[0]!, 'task-v1', 'topic-v1');
  return { status: 204 };
}

export function moveTo(state: TargetState, status: number): (worker: Worker, call: Call) => Promise<Answer> {
  return async (worker, call) => {
    await update(worker, call, (now) => {
      if (now.state === state) return now;
      return { ...now, state, runs: [state, now.state].includes('STOPPED') ? newRuns(now.config, state) : now.runs };
    });
    return { status };
  };
}

function restarted(connector: Connector, isChosen: (id: number) => boolean): Connector {
  return { ...connector, runs: connector.runs.map((run, id) => (isChosen(id) ? randomUUID() : run)) };
}

/** A connector is only its configuration here, so there is nothing to restart but its tasks. */
export async function restart(worker: Worker, call: Call): Promise<Answer> {
  const [includeTasks, onlyFailed] = ['includeTasks', 'onlyFailed'].map((flag) =>
    /^true$/i.test(call.query.get(flag)!),
  );
  let planned: Answer = { status: 204 };
  await update(worker, call, (now) => {
    if (!includeTasks && !onlyFailed) return now;
    const isChosen = (id: number): boolean =>
      includeTasks! && (!onlyFailed || taskStateOf(worker, now, id).state === 'FAILED');
    const status = statusOf(worker, now);
    const connector = onlyFailed ? status.connector : { ...status.connector, state: 'RESTARTING' };
    const tasks = status.tasks.map((task) => (isChosen(task.id) ? { ...task, state: 'RESTARTING' } : task));
    planned = { status: 202, body: { ...status, connector, tasks } };
    return restarted(now, isChosen);
  });
  return planned;
}

export async function restartTask(worker: Worker, call: Call): Promise<Answer> {
  await update(worker, call, (now) => {
    const chosen = taskIdOf(now, call.parts[1]!);
    return restarted(now, (id) => id === chosen);
  });
  return { status: 204 };
}

export async function resetTopics({ statuses }: Worker, { parts: [name] }: Call): Promise<Answer> {
  await statuses.forget(name!, 'topic-v1');
  return { status: 202 };
}
