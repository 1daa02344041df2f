// The program that each map task runs. payload.ts bundles it, with the row code, into one file.
import { existsSync, readFileSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { HadoopSettings } from '../../config/hadoop.js';
import { Cluster } from '../../elastic/cluster.js';
import type { FileSystem } from '../../hdfs/contract.js';
import { openFileSystem } from '../../hdfs/open.js';
import { spnego } from '../../kerberos/spnego.js';
import type { JobEvents } from '../contract.js';
import { Shipper } from '../shipper.js';
import { shipPart } from './parts.js';
import { Shipped, type Access, type Orders, type Output, type Task } from './protocol.js';

/** Hadoop kills a task that is silent for ten minutes, as one would be while the cluster makes it wait. */
const REPORT_INTERVAL = 10_000;

const shipped = (name: string): string => resolve(Shipped.directory, name);
const orders = JSON.parse(readFileSync(shipped(Shipped.orders), 'utf8')) as Orders;

function open({ url, ...delegation }: Access): FileSystem {
  return openFileSystem(url, new HadoopSettings(orders.hadoop), delegation);
}

function connect({ cluster, principal }: Orders): Cluster {
  if (principal === undefined) return new Cluster(cluster);
  const configuration = existsSync(shipped(Shipped.kerberos)) ? shipped(Shipped.kerberos) : undefined;
  return new Cluster({
    ...cluster,
    authorization: spnego({ principal, keytab: shipped(Shipped.keytab), configuration }),
  });
}

function write(stream: NodeJS.WriteStream, lines: readonly string[]): Promise<void> {
  return new Promise((written, failed) => {
    stream.write(lines.map((line) => `${line}\n`).join(''), (error) => (error ? failed(error) : written()));
  });
}

/** Hadoop keeps the output of one attempt only, so a task that is run again sets no row aside twice. */
function emit(outputs: readonly Output[]): Promise<void> {
  return write(
    process.stdout,
    outputs.map((output) => JSON.stringify(output)),
  );
}

class Counters {
  settled = 0;
  rejected = 0;
  #reported = { indexed: 0, rejected: 0 };

  report(): Promise<void> {
    const [before, now] = [this.#reported, { indexed: this.settled - this.rejected, rejected: this.rejected }];
    this.#reported = now;
    return write(process.stderr, [
      `reporter:counter:elastigres,Rows indexed,${now.indexed - before.indexed}`,
      `reporter:counter:elastigres,Rows rejected,${now.rejected - before.rejected}`,
      `reporter:status:${now.indexed} rows indexed, ${now.rejected} rejected`,
    ]);
  }
}

async function run({ number, parts }: Task): Promise<void> {
  const counters = new Counters();
  setInterval(() => void counters.report(), REPORT_INTERVAL);
  const events: JobEvents = {
    onRejects: async (rejects) => {
      await emit(rejects.map((reject) => ({ kind: 'reject', reject })));
      counters.rejected += rejects.length;
    },
    onWarning: (message) => emit([{ kind: 'warning', message }]),
    onProgress: (rows) => void (counters.settled += rows),
  };
  const shipper = new Shipper(connect(orders), orders.job, events);
  const files = open(orders.input);
  const lines: Record<string, number> = {};
  await emit([{ kind: 'task', number }]);
  try {
    for (const part of parts) lines[part.file.path] = await shipPart(shipper, files, orders.job.format, part);
    await emit([{ kind: 'done', counts: await shipper.finish(), lines }]);
  } finally {
    await shipper.abandon();
  }
  await counters.report();
}

async function main(): Promise<number> {
  try {
    await run(JSON.parse(await text(process.stdin)) as Task);
    return 0;
  } catch (error) {
    const { message } = error as Error;
    await write(process.stderr, [message]);
    const errors = open(orders.errors);
    await errors.create(posix.join(errors.base, process.env.mapreduce_task_attempt_id ?? 'attempt'), message);
    return 1;
  }
}

void main().then((status) => process.exit(status));
