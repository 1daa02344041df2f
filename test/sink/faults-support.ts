import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { loopback } from '#src/local/port.js';
import { java, newTopic, until, type Archive } from './connect-support.js';

const schema = {
  type: 'struct',
  name: 'event',
  fields: [
    { field: 'id', type: 'int32' },
    { field: 'kind', type: 'string' },
  ],
};

/** A topic, and the offset that Kafka gave each record sent to it. */
export class Ledger {
  /** By a record's id. */
  readonly places: string[] = [];

  private constructor(
    readonly topic: string,
    readonly partitions: number,
    private readonly archive: Archive,
  ) {}

  static async create(partitions: number, archive: Archive) {
    return new Ledger(await newTopic(partitions), partitions, archive);
  }

  /** Each commit of this spans several directories, so a crash can fall between its renames. */
  get config() {
    return {
      topics: this.topic,
      'hdfs.url': this.archive.url,
      'flush.size': 7,
      'rotate.interval.ms': 300,
      'retry.backoff.ms': 200,
      'partitioner.class': 'FieldPartitioner',
      'partition.field.name': 'kind',
    };
  }

  async send(count: number) {
    const records = Array.from({ length: count }, (_, index) => {
      const id = this.places.length + index;
      const payload = { id, kind: `k${Math.floor(id / 5) % 2}` };
      return { partition: id % this.partitions, value: JSON.stringify({ schema, payload }) };
    });
    const offsets: number[] = await java.run('send', { topic: this.topic, records });
    this.places.push(...offsets.map((offset, index) => `${records[index].partition}+${offset}`));
  }

  async fileCount() {
    return (await this.archive.paths(this.topic)).length;
  }

  /** Waits for every record, and checks that each is in one file, whose name gives its first and last offsets. */
  async check() {
    const files = await until(async () => {
      const found = await this.archive.read(this.topic);
      assert.equal(new Set(found.flatMap(({ values }) => values.map(({ id }) => id))).size, this.places.length);
      return found;
    });
    const ids = files.flatMap(({ values }) => values.map(({ id }) => id));
    assert.deepEqual(
      ids.sort((a, b) => a - b),
      [...this.places.keys()],
    );
    for (const { path, partition, first, last, values } of files) {
      const ends = [values[0], values.at(-1)].map(({ id }) => this.places[id]);
      assert.deepEqual(ends, [`${partition}+${first}`, `${partition}+${last}`], path);
    }
  }
}

/** Passes connections on to another loopback port. It fails if its own port is taken. */
export async function startRelay(target: number, port = 0, host = loopback) {
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    const far = connect(target, loopback);
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(socket.on('error', () => {}).on('close', () => (sockets.delete(socket), other.destroy())));
      socket.pipe(other);
    }
  });
  await once(server.listen(port, host), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
