// A real Kafka broker, Java's own producer and Kafka's Connect runtime, all from Maven Central.
import { spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { connect } from 'node:net';
import { join } from 'node:path';
import { generateSelfSigned } from '#src/auth/certificate.js';
import { loopback, reservePort } from '#src/local/port.js';
import { createWorkingDirectory, Supervised } from '#src/local/supervised.js';
import { classpathOf, compileJava, javaCommand } from './maven.js';

const jarsOf = (name: string, ...artifacts: string[]) =>
  classpathOf(name, [...artifacts.map((artifact) => `org.apache.kafka:${artifact}`), 'org.slf4j:slf4j-simple:1.7.36']);

async function classpath() {
  const source = fileURLToPath(new URL('java/KafkaTools.java', import.meta.url));
  return compileJava([source], await jarsOf('Kafka', 'kafka_2.13:4.4.0'));
}

const connectClasspath = () => jarsOf('Connect', ...['runtime', 'json', 'file'].map((part) => `connect-${part}:4.1.0`));

export const propertiesText = (properties: Record<string, string | number | boolean>) =>
  Object.entries(properties)
    .map(([key, value]) => `${key}=${String(value).replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n`)
    .join('');

export const kafkaUser = { name: 'archiver', password: 'a "quoted" secret' };

function commandOf(jars: string, heapMb: number, jvm: string[] | undefined, ...main: string[]) {
  const args = ['-Dorg.slf4j.simpleLogger.defaultLogLevel=warn', ...main];
  return jvm ? ['java', ...jvm, '-cp', jars, ...args] : javaCommand(jars, heapMb, ...args);
}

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

/** `jvm` replaces the options that favour a quick start. */
export async function startKafka(jvm?: string[]) {
  const [jars, pem] = await Promise.all([classpath(), generateSelfSigned()]);
  const [plain, ssl, sasl, controller] = await Promise.all([
    reservePort(),
    reservePort(),
    reservePort(),
    reservePort(),
  ]);
  const listeners = `PLAINTEXT://${loopback}:${plain},SSL://${loopback}:${ssl},SASL_SSL://${loopback}:${sasl}`;
  const login = 'listener.name.sasl_ssl';
  const scram = 'org.apache.kafka.common.security.scram.ScramLoginModule required;';
  // It outlives a crash of the broker, and goes when this process does.
  const home = createWorkingDirectory();
  const keeper = new Supervised({ name: "Kafka's data", command: ['sleep', '2147483647'] }, home);
  const [pemFile, trustedFile] = [join(home, 'identity.pem'), join(home, 'trusted.pem')];
  writeFileSync(pemFile, pem);
  writeFileSync(trustedFile, new X509Certificate(pem).toString());
  const properties = {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'log.dirs': join(home, 'data'),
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
    'broker.session.timeout.ms': 6000,
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': pemFile,
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': trustedFile,
    'ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512',
    [`${login}.plain.sasl.jaas.config`]: `org.apache.kafka.common.security.plain.PlainLoginModule required user_${kafkaUser.name}=${JSON.stringify(kafkaUser.password)};`,
    [`${login}.scram-sha-256.sasl.jaas.config`]: scram,
    [`${login}.scram-sha-512.sasl.jaas.config`]: scram,
  };
  const launch = async (port: number, changes = {}) => {
    const command = commandOf(jars, 512, jvm, 'KafkaTools', 'broker', 'server.properties');
    const started = new Supervised({
      name: 'Kafka',
      command,
      files: { 'server.properties': propertiesText({ ...properties, ...changes }) },
    });
    await started.ready(() => accepts(port));
    return started;
  };
  console.error('Starting Kafka...');
  let program = await launch(plain);
  const kill = () => (process.kill(program.pid, 'SIGKILL'), program.ended);
  const env: KafkaAddresses = {
    KAFKA_BROKER: `${loopback}:${plain}`,
    KAFKA_SSL_BROKER: `${loopback}:${ssl}`,
    KAFKA_SASL_BROKER: `${loopback}:${sasl}`,
    KAFKA_PEM: pemFile,
  };
  return {
    url: env.KAFKA_BROKER,
    env,
    async crashAndRestart() {
      await kill();
      program = await launch(plain);
    },
    /** It is number 2. */
    async addBroker() {
      const port = await reservePort();
      const address = `PLAINTEXT://${loopback}:${port}`;
      const own = { listeners: address, 'advertised.listeners': address, 'log.dirs': join(home, 'second') };
      return launch(port, { ...own, 'process.roles': 'broker', 'node.id': 2 });
    },
    stop: () => kill().then(() => keeper.stop()),
  };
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
export async function startRealConnect(
  broker: string,
  name: string,
  { jvm, flushMs = 1000 }: { jvm?: string[]; flushMs?: number } = {},
) {
  const [jars, port] = await Promise.all([connectClasspath(), reservePort()]);
  const url = `http://${loopback}:${port}`;
  const main = ['org.apache.kafka.connect.cli.ConnectDistributed', 'worker.properties'];
  const topics = ['config', 'offset', 'status'].flatMap((kind) => [
    [`${kind}.storage.topic`, `${name}-${kind}`],
    [`${kind}.storage.replication.factor`, 1],
    [`${kind}.storage.partitions`, 1],
  ]);
  const program = new Supervised({
    name: 'Kafka Connect',
    command: commandOf(jars, 256, jvm, ...main),
    files: {
      'worker.properties': propertiesText({
        ...Object.fromEntries(topics),
        'bootstrap.servers': broker,
        'group.id': name,
        listeners: url,
        'key.converter': 'org.apache.kafka.connect.storage.StringConverter',
        'value.converter': 'org.apache.kafka.connect.storage.StringConverter',
        'plugin.discovery': 'service_load',
        'offset.flush.interval.ms': flushMs,
      }),
    },
  });
  await program.ready(async () => {
    const { status } = await fetch(`${url}/health`);
    if (status !== 200) throw new Error(`status ${status}`);
  });
  return { url, pid: program.pid, stop: () => program.stop() };
}
