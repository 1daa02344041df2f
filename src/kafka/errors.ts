import { AuthenticationError, ProtocolError } from '@platformatic/kafka';

/** Trying again will not help. */
export class KafkaFailure extends Error {}

function causesOf(error: unknown): Error[] {
  if (!(error instanceof Error)) return [];
  const inner = error instanceof AggregateError ? (error.errors[0] as unknown) : error.cause;
  return [error, ...causesOf(inner)];
}

/** The protocol's name for what a broker answered, such as NOT_COORDINATOR. */
export function codeOf(error: unknown): string | undefined {
  return causesOf(error).find((cause) => cause instanceof ProtocolError)?.apiId as string | undefined;
}

const lasting =
  /_AUTHORIZATION_FAILED$|^INVALID_(CONFIG|GROUP_ID|RECORD|REPLICATION_FACTOR|SESSION_TIMEOUT|TOPIC_EXCEPTION)$|_TOO_LARGE$|^(INCONSISTENT_GROUP_PROTOCOL|POLICY_VIOLATION)$/;

/** Whether a fault may end by itself, as when a broker restarts or a leader moves. */
export function isPassing(error: unknown): boolean {
  return !(error instanceof KafkaFailure) && !lasting.test(codeOf(error) ?? '');
}

/** Which credentials, if any, either side refused. */
export function refusedLogin(error: unknown): 'certificate' | 'password' | undefined {
  const causes = causesOf(error);
  if (causes.some((cause) => /CERT|^ERR_SSL|VERIFY/.test(String((cause as { code?: unknown }).code))))
    return 'certificate';
  return causes.some((cause) => cause instanceof AuthenticationError) ? 'password' : undefined;
}

/** The library wraps a cause in several errors, of which the first says least. */
export function describe(error: unknown): string {
  const parts = causesOf(error)
    .filter((cause) => !(cause instanceof AggregateError))
    .map((cause) =>
      cause instanceof ProtocolError ? `${cause.serverErrorMessage || cause.message} (${cause.apiId})` : cause.message,
    );
  return [...new Set(parts.map((part) => part.trim().replace(/\.$/, '')))].join(': ') || String(error);
}
