// What to do about a refusal that ends the worker. Kafka's own words do not know our settings.
import { codeOf, describe, refusedLogin } from '../kafka/errors.js';

const AFTER_REFUSAL: readonly (readonly [code: RegExp, advice: string])[] = [
  [/^INVALID_REPLICATION_FACTOR$/, 'Lower config.storage.replication.factor and status.storage.replication.factor.'],
  [/^INVALID_SESSION_TIMEOUT$/, 'Change session.timeout.ms.'],
  [/^INCONSISTENT_GROUP_PROTOCOL$/, "The group is another program's. Choose a new group.id."],
  [/_AUTHORIZATION_FAILED$/, 'Let this user use the group, and create, describe, read and write the storage topics.'],
];

const AFTER_LOGIN = {
  certificate: 'Check ssl.truststore.location, and ssl.keystore.location if the brokers want a certificate.',
  password: 'Check sasl.mechanism, and the user and password in sasl.jaas.config.',
};

export function refusal(error: unknown): Error {
  const advice = AFTER_REFUSAL.find(([code]) => code.test(codeOf(error) ?? ''))?.[1];
  return new Error(`${describe(error)}.${advice ? ` ${advice}` : ''}`);
}

export function unreachable(error: unknown): Error {
  const refused = refusedLogin(error);
  const advice = refused
    ? AFTER_LOGIN[refused]
    : 'Check bootstrap.servers and security.protocol. Kafka must be 3.0 or later.';
  return new Error(`cannot reach Kafka: ${describe(error)}. ${advice}`);
}
