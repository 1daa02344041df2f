// How to reach the brokers, under the keys of Kafka's Java clients.
import type { ConnectionOptions } from 'node:tls';
import { readKeyStore, readTrustStore } from '../config/key-stores.js';
import type { PropertyFile } from '../config/properties.js';
import { InvalidValue, oneOf, readPath, readSecret } from '../config/values.js';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface KafkaSettings {
  readonly brokers: readonly Address[];
  readonly tls?: ConnectionOptions;
  readonly sasl?: {
    readonly mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512';
    readonly username: string;
    readonly password: string;
  };
}

function readBrokers(text: string): Address[] {
  return text.split(',').map((item) => {
    const [, host, port] = /^(?:\w+:\/\/)?([\w.-]+|\[[\da-f:.]+\]):(\d{1,5})$/i.exec(item.trim()) ?? [];
    if (!host || Number(port) < 1 || Number(port) > 65_535)
      throw new InvalidValue('must be HOST:PORT, or several with commas between, such as localhost:9092');
    return { host: host.replaceAll(/[[\]]/g, ''), port: Number(port) };
  });
}

function readLogin(text: string): { username: string; password: string } {
  const options = new Map<string, string>();
  for (const [, name, , quoted, bare] of text.matchAll(/(\w+)\s*=\s*(?:(["'])((?:\\.|(?!\2).)*)\2|([^\s;]+))/gs))
    options.set(name!, bare ?? quoted!.replaceAll(/\\(.)/gs, '$1'));
  const [username, password] = [options.get('username'), options.get('password')];
  if (username && password) return { username, password };
  throw new InvalidValue('must name a login module and give username="..." and password="..."');
}

const readStoreType = oneOf('jks', 'pkcs12', 'pem');

export const kafkaReaders = {
  'bootstrap.servers': readBrokers,
  'security.protocol': oneOf('plaintext', 'ssl', 'sasl_plaintext', 'sasl_ssl'),
  'ssl.truststore.location': readPath,
  'ssl.truststore.password': readSecret,
  'ssl.truststore.type': readStoreType,
  'ssl.keystore.location': readPath,
  'ssl.keystore.password': readSecret,
  'ssl.keystore.type': readStoreType,
  'ssl.key.password': readSecret,
  'ssl.endpoint.identification.algorithm': (text: string) => text !== '' && Boolean(oneOf('https')(text)),
  'sasl.mechanism': oneOf('plain', 'scram-sha-256', 'scram-sha-512'),
  'sasl.jaas.config': readLogin,
};

type KafkaFile = PropertyFile<typeof kafkaReaders>;

function tlsOptions({ values }: KafkaFile): ConnectionOptions {
  const [trusted, identity] = [values['ssl.truststore.location'], values['ssl.keystore.location']];
  return {
    ...(trusted && readTrustStore(trusted, values['ssl.truststore.password'])),
    ...(identity && readKeyStore(identity, values['ssl.keystore.password'], values['ssl.key.password'])),
    ...(values['ssl.endpoint.identification.algorithm'] === false && { checkServerIdentity: () => undefined }),
  };
}

function saslOptions({ values, placeOf }: KafkaFile): KafkaSettings['sasl'] {
  const [mechanism, login] = [values['sasl.mechanism'], values['sasl.jaas.config']];
  if (!mechanism || !login)
    throw new Error(`${placeOf('security.protocol')} asks for SASL, so set sasl.mechanism and sasl.jaas.config.`);
  return { mechanism: mechanism.toUpperCase() as Uppercase<typeof mechanism>, ...login };
}

export function kafkaSettings(file: KafkaFile): KafkaSettings {
  const { values, placeOf } = file;
  const protocol = values['security.protocol'] ?? 'plaintext';
  // Someone who names a store or a login believes that the connection is protected by it.
  for (const [key, layer] of [
    ['ssl.truststore.location', 'ssl'],
    ['ssl.keystore.location', 'ssl'],
    ['sasl.jaas.config', 'sasl'],
  ] as const) {
    if (values[key] && !protocol.includes(layer))
      throw new Error(`${placeOf(key)} has no effect while security.protocol is ${protocol.toUpperCase()}.`);
  }
  return {
    brokers: values['bootstrap.servers'] ?? [{ host: 'localhost', port: 9092 }],
    tls: protocol.endsWith('ssl') ? tlsOptions(file) : undefined,
    sasl: protocol.startsWith('sasl') ? saslOptions(file) : undefined,
  };
}
