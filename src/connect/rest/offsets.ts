// A connector's offsets. The sink's own decide where it resumes, and its consumer group's are a copy of them.
import { isObject } from '../../bytes/json.js';
import { retrying } from '../../config/backoff.js';
import { BRIEFLY, nameOf, type TopicPartition } from '../../kafka/client.js';
import { isPassing } from '../../kafka/errors.js';
import {
  checkEmpty,
  deleteGroup,
  deleteOffsets,
  readOffsets,
  writeOffsets,
  type GroupOffset,
} from '../../kafka/offsets.js';
import { SinkFailure } from '../../sink/contract.js';
import { kafkaTopicOf } from '../../sink/names.js';
import { openSink } from '../../sink/sink.js';
import type { Connector } from '../connector-store.js';
import { partitionsOf } from '../partitions.js';
import { groupOf } from '../task.js';
import type { Worker } from '../worker.js';
import { RestError, type Call } from './http.js';
import { named } from './views.js';

interface Move extends TopicPartition {
  /** Undefined resets it. */
  readonly offset?: number;
}

/** Tasks may still be leaving the group. */
const patiently = <Result>(attempt: () => Promise<Result>): Promise<Result> =>
  retrying(BRIEFLY, attempt, { isPassing });

export async function read(worker: Worker, call: Call): Promise<object> {
  const group = groupOf(named(worker, call).name);
  const offsets = (await patiently(() => readOffsets(worker.kafka, group))).map(({ topic, partition, offset }) => ({
    partition: { kafka_partition: partition, kafka_topic: topic },
    offset: { kafka_offset: offset },
  }));
  return { offsets };
}

function stopped(worker: Worker, call: Call): Connector {
  const connector = named(worker, call);
  if (connector.state === 'STOPPED') return connector;
  throw new RestError(
    400,
    'Connectors must be in the STOPPED state before their offsets can be modified. This can be done for the ' +
      "specified connector by issuing a 'PUT' request to the '/connectors/" +
      `${connector.name}/stop' endpoint`,
  );
}

function wholeNumberIn(holder: unknown, key: string): number {
  const value = isObject(holder) ? holder[key] : undefined;
  if (['string', 'number'].includes(typeof value) && /^\d{1,15}$/.test(String(value))) return Number(value);
  throw new RestError(400, `Each ${key} must be a whole number.`);
}

function readMoves(body: unknown): Move[] {
  const items = isObject(body) && Array.isArray(body.offsets) ? (body.offsets as unknown[]) : [];
  if (items.length === 0)
    throw new RestError(400, 'Partitions / offsets need to be provided for an alter offsets request');
  return items.map((item) => {
    const { partition, offset } = isObject(item) ? item : { partition: null, offset: null };
    const topic = isObject(partition) ? partition.kafka_topic : undefined;
    if (typeof topic !== 'string') throw new RestError(400, 'Each partition needs kafka_topic and kafka_partition.');
    return {
      topic: kafkaTopicOf(topic),
      partition: wholeNumberIn(partition, 'kafka_partition'),
      offset: offset === null || offset === undefined ? undefined : wholeNumberIn(offset, 'kafka_offset'),
    };
  });
}

/** Gives where the partitions now resume, leaving out those that start from their beginning. */
async function move(worker: Worker, { name, config }: Connector, moves: readonly Move[]): Promise<GroupOffset[]> {
  const warn = (message: string): void => worker.warn(message, { connector: name });
  const sink = await openSink(config, { workerDefaults: worker.settings.sinkDefaults, warn });
  const offsets: GroupOffset[] = [];
  try {
    for (const { topic, partition, offset: wanted } of moves) {
      await sink.moveOffset(topic, partition, wanted);
      const offset = await sink.readOffset(topic, partition);
      if (offset !== undefined) offsets.push({ topic, partition, offset });
    }
    // Whoever sets the offsets has taken account of any topic that was made anew.
    await worker.statuses.forget(name, 'topic-id-v1');
    return offsets;
  } catch (error) {
    throw error instanceof SinkFailure ? new RestError(400, error.message) : error;
  } finally {
    await sink.close();
  }
}

export async function alter(worker: Worker, call: Call): Promise<object> {
  const moves = readMoves(await call.body());
  const connector = stopped(worker, call);
  const own = new Set((await partitionsOf(connector.config, worker)).map(nameOf));
  const foreign = moves.find((place) => !own.has(nameOf(place)));
  if (foreign) throw new RestError(400, `The connector does not read ${nameOf(foreign)}.`);
  const group = groupOf(connector.name);
  await patiently(() => checkEmpty(worker.kafka, group));
  const offsets = await move(worker, connector, moves);
  await patiently(() => deleteOffsets(worker.kafka, group, moves));
  await patiently(() => writeOffsets(worker.kafka, group, offsets));
  return { message: 'The offsets for this connector have been altered successfully' };
}

export async function reset(worker: Worker, call: Call): Promise<object> {
  const connector = stopped(worker, call);
  const group = groupOf(connector.name);
  await patiently(() => deleteGroup(worker.kafka, group));
  const offsets = await move(worker, connector, await partitionsOf(connector.config, worker));
  await patiently(() => writeOffsets(worker.kafka, group, offsets));
  const rest = offsets.length > 0 ? '. Partitions that still have files will resume after them.' : '';
  return { message: `The offsets for this connector have been reset successfully${rest}` };
}
