// A real Kafka broker, Java's own producer and Kafka's Connect runtime, all from Maven Central.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { connect } from 'node:net';
import { join } from 'node:path';
import { generateSelfSigned } from '#src/auth/certificate.js';
import { loopback, probePort } from '#src/local/port.js';
import { startService, type ServiceOptions } from '#src/local/service.js';
import { Supervised } from '#src/local/supervised.js';
import { classpathOf, compileJava, javaCommand } from './maven.js';

const artifacts = ['kafka_2.13:4.4.0', 'connect-runtime:4.4.0', 'connect-json:4.4.0', 'connect-file:4.1.0'];

async function classpath() {
  const jars = await classpathOf(
    'kafka',
    artifacts.map((artifact) => `org.apache.kafka:${artifact}`),
  );
  return compileJava([fileURLToPath(new URL('java/KafkaTools.java', import.meta.url))], jars);
}

export const propertiesText = (properties: Record<string, string | number | boolean>) =>
  Object.entries(properties)
    .map(([key, value]) => `${key}=${String(value).replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n`)
    .join('');

export const kafkaUser = { name: 'archiver', password: 'a "quoted" secret' };

async function accepts(port: number) {
  const socket = connect(port, loopback);
  await once(socket, 'connect').finally(() => socket.destroy());
}

/** What tests need to know of the broker. They find it in these environment variables. */
export interface KafkaAddresses {
  KAFKA_BROKER: string;
  /** TLS, which demands the client's certificate. */
  KAFKA_SSL_BROKER: string;
  /** TLS with PLAIN and SCRAM, for `kafkaUser`. */
  KAFKA_SASL_BROKER: string;
  /** A self-signed certificate and its key, which serve the broker and its clients alike. */
  KAFKA_PEM: string;
}

export async function startKafka(options: ServiceOptions & { heapMb?: number }) {
  const [jars, pem] = await Promise.all([classpath(), generateSelfSigned()]);
  const [plain, ssl, sasl, controller] = await Promise.all([probePort(), probePort(), probePort(), probePort()]);
  const listeners = `PLAINTEXT://${loopback}:${plain},SSL://${loopback}:${ssl},SASL_SSL://${loopback}:${sasl}`;
  const login = 'listener.name.sasl_ssl';
  const scram = 'org.apache.kafka.common.security.scram.ScramLoginModule required;';
  let pemFile = '';
  const { url, stop } = await startService(
    {
      launch: ({ directory, data }) => ({
        name: 'Kafka',
        command: javaCommand(jars, options.heapMb ?? 512, 'KafkaTools', 'broker', 'server.properties'),
        files: {
          'identity.pem': pem,
          'trusted.pem': pem.slice(0, pem.indexOf('-----BEGIN PRIVATE')),
          'server.properties': propertiesText({
            'process.roles': 'broker,controller',
            'node.id': 1,
            'log.dirs': data,
            listeners: `${listeners},CONTROLLER://${loopback}:${controller}`,
            'advertised.listeners': listeners,
            'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT',
            'controller.listener.names': 'CONTROLLER',
            'controller.quorum.voters': `1@${loopback}:${controller}`,
            'offsets.topic.replication.factor': 1,
            'offsets.topic.num.partitions': 1,
            'transaction.state.log.replication.factor': 1,
            'transaction.state.log.min.isr': 1,
            'transaction.state.log.num.partitions': 1,
            'group.initial.rebalance.delay.ms': 0,
            'group.min.session.timeout.ms': 1000,
            'log.cleaner.dedupe.buffer.size': 8 << 20,
            'log.index.size.max.bytes': 1 << 20,
            'log.retention.hours': -1,
            'ssl.keystore.type': 'PEM',
            'ssl.keystore.location': (pemFile = join(directory, 'identity.pem')),
            'ssl.truststore.type': 'PEM',
            'ssl.truststore.location': join(directory, 'trusted.pem'),
            'ssl.client.auth': 'required',
            'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512',
            [`${login}.plain.sasl.jaas.config`]: `org.apache.kafka.common.security.plain.PlainLoginModule required user_${kafkaUser.name}=${JSON.stringify(kafkaUser.password)};`,
            [`${login}.scram-sha-256.sasl.jaas.config`]: scram,
            [`${login}.scram-sha-512.sasl.jaas.config`]: scram,
          }),
        },
      }),
      probe: () => accepts(plain).then(() => `${loopback}:${plain}`),
    },
    options,
  );
  const env: KafkaAddresses = {
    KAFKA_BROKER: url,
    KAFKA_SSL_BROKER: `${loopback}:${ssl}`,
    KAFKA_SASL_BROKER: `${loopback}:${sasl}`,
    KAFKA_PEM: pemFile,
  };
  return { url, env, stop };
}

/** Java's producer and admin client. KafkaTools.java has the commands. */
export async function startJavaClient(broker: string) {
  const [program, ...args] = javaCommand(await classpath(), 256, 'KafkaTools', 'client', broker);
  const child = spawn(program!, args, { stdio: ['pipe', 'pipe', 'ignore'] });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async run(command: string, parameters: object = {}) {
      child.stdin.write(`${JSON.stringify({ command, ...parameters })}\n`);
      const { value, done } = await answers.next();
      if (done) throw new Error("Java's Kafka client has ended.");
      const { result, error } = JSON.parse(value);
      if (error) throw new Error(error);
      return result;
    },
    stop: () => void child.stdin.end(),
  };
}

/** Apache Kafka's own Connect worker, with its file sink. `jvm` replaces the options that favour a quick start. */
export async function startRealConnect(broker: string, name: string, jvm?: string[]) {
  const [jars, port] = await Promise.all([classpath(), probePort()]);
  const url = `http://${loopback}:${port}`;
  const main = ['org.apache.kafka.connect.cli.ConnectDistributed', 'worker.properties'];
  const topics = ['config', 'offset', 'status'].flatMap((kind) => [
    [`${kind}.storage.topic`, `${name}-${kind}`],
    [`${kind}.storage.replication.factor`, 1],
    [`${kind}.storage.partitions`, 1],
  ]);
  const program = new Supervised({
    name: 'Kafka Connect',
    command: jvm ? ['java', ...jvm, '-cp', jars, ...main] : javaCommand(jars, 256, ...main),
    files: {
      'worker.properties': propertiesText({
        ...Object.fromEntries(topics),
        'bootstrap.servers': broker,
        'group.id': name,
        listeners: url,
        'key.converter': 'org.apache.kafka.connect.storage.StringConverter',
        'value.converter': 'org.apache.kafka.connect.storage.StringConverter',
        'plugin.discovery': 'service_load',
        'offset.flush.interval.ms': 1000,
      }),
    },
  });
  await program.ready(async () => {
    const { status } = await fetch(`${url}/health`);
    if (status !== 200) throw new Error(`status ${status}`);
  });
  return { url, pid: program.pid, stop: () => program.stop() };
}
