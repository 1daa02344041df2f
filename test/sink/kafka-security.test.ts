import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { generateSelfSigned } from '#src/auth/certificate.js';
import { kafkaUser } from '../support/kafka.js';
import { runCli, temporaryDirectory } from '../support/processes.js';
import { Archive, java, newTopic, send, startWorker, strings, workerFile, type Properties } from './connect-support.js';

const pem = process.env.KAFKA_PEM!;
const directory = temporaryDirectory();
const archive = new Archive();
const ssl = {
  'bootstrap.servers': process.env.KAFKA_SSL_BROKER!,
  'security.protocol': 'SSL',
  'ssl.truststore.location': pem,
};
const sasl = (mechanism: string, password = kafkaUser.password) => ({
  ...ssl,
  'bootstrap.servers': process.env.KAFKA_SASL_BROKER!,
  'security.protocol': 'SASL_SSL',
  'sasl.mechanism': mechanism,
  'sasl.jaas.config': `org.apache.kafka.common.security.scram.ScramLoginModule required username="${kafkaUser.name}" password=${JSON.stringify(password)};`,
});

async function copies(properties: Properties) {
  const [topic, worker] = await Promise.all([newTopic(), startWorker(properties)]);
  await send(topic, ['a', 'b']);
  await worker.create(strings(archive, topic));
  await archive.holds(topic, ['a', 'b']);
  assert.equal((await worker.stop()).status, 0);
}

async function refusal(properties: Properties) {
  const { status, stderr } = await runCli(['connect', '--config', workerFile(properties)]).ended;
  assert.equal(status, 1);
  return stderr;
}

test("TLS with the worker's certificate, trusting a JKS store", async () => {
  const [certificate, store] = [join(directory, 'broker.pem'), join(directory, 'trust.jks')];
  writeFileSync(certificate, new X509Certificate(readFileSync(pem)).toString());
  const options = ['-file', certificate, '-keystore', store, '-storetype', 'JKS', '-storepass', 'changeit'];
  execFileSync('keytool', ['-importcert', '-noprompt', ...options], { stdio: 'ignore' });
  const trust = { 'ssl.truststore.location': store, 'ssl.truststore.password': 'changeit' };
  await copies({ ...ssl, ...trust, 'ssl.keystore.location': pem });
});

for (const mechanism of ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']) {
  test(`SASL with ${mechanism}`, async () => {
    if (mechanism !== 'PLAIN') await java.run('addUser', { mechanism, ...kafkaUser });
    await copies(sasl(mechanism));
  });
}

test('a wrong password ends the worker, and is not shown', async () => {
  const message = await refusal(sasl('PLAIN', 'hunter2'));
  assert.match(message, /authentication failed.*Check sasl.mechanism/i);
  assert.doesNotMatch(message, /hunter2/);
});

test('a broker whose certificate is not trusted is refused', async () => {
  const other = join(directory, 'other.pem');
  writeFileSync(other, await generateSelfSigned());
  assert.match(
    await refusal({ ...sasl('PLAIN'), 'ssl.truststore.location': other }),
    /self.signed certificate.*Check ssl.truststore.location/,
  );
});

for (const [properties, advice] of [
  [{ 'config.storage.replication.factor': 3 }, /Lower config.storage.replication.factor/],
  [{ 'session.timeout.ms': 300 }, /Change session.timeout.ms/],
] as const)
  test(`a broker's refusal of ${Object.keys(properties)[0]} says what to change`, async () =>
    assert.match(await refusal(properties), advice));

test('--log-format wins over the settings', async () => {
  const file = workerFile({ 'config.storage.replication.factor': 3, 'elastigres.log.format': 'text' });
  const { stderr } = await runCli(['connect', '--config', file, '--log-format', 'json']).ended;
  assert.equal(JSON.parse(stderr).level, 'error');
});

test('a login that security.protocol would leave unused is refused', async () => {
  assert.match(await refusal({ ...sasl('PLAIN'), 'security.protocol': 'SSL' }), /sasl.jaas.config has no effect/);
});
