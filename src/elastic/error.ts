/** The cluster could not be reached, refused a request, or gave an answer that cannot be trusted. */
export class ClusterError extends Error {
  constructor(
    message: string,
    /** The HTTP status; absent when no whole reply came. */
    readonly status?: number,
    /** The cluster's name for the root cause, such as `index_not_found_exception`. */
    readonly type?: string,
  ) {
    super(message);
  }
}

export interface Cause {
  readonly type?: string;
  readonly reason?: string;
  readonly root_cause?: readonly Cause[];
  readonly caused_by?: Cause;
}

function rootCause(cause: Cause): Cause {
  const deeper = cause.root_cause?.[0] ?? cause.caused_by;
  return deeper ? rootCause(deeper) : cause;
}

export function describeCause(cause: Cause): string {
  const { type, reason } = rootCause(cause);
  return [type, reason].filter(Boolean).join(': ');
}

function parseCause(body: string): Cause {
  try {
    const { error } = JSON.parse(body) as { error?: Cause | string };
    if (error) return typeof error === 'string' ? { reason: error } : error;
  } catch {
    // Proxies answer in HTML or plain text.
  }
  const [, title] = /<title>([^<]*)/i.exec(body) ?? [];
  return { reason: (title ?? body).slice(0, 200).trim() };
}

/** A proxy that refuses a request may echo it. */
function withoutCredentials(body: string, authorization: string | undefined): string {
  const token = authorization?.split(' ').at(-1);
  return token ? body.replaceAll(token, '***') : body;
}

export function refusal(status: number, body: string, authorization?: string): ClusterError {
  if (status === 401) return new ClusterError('the cluster answered 401: it did not accept the credentials', status);
  const cause = parseCause(withoutCredentials(body, authorization));
  return new ClusterError(`the cluster answered ${status}: ${describeCause(cause)}`, status, rootCause(cause).type);
}

/** The cluster may answer this with 503, as if it were busy. */
export function isTooManyBuckets(error: unknown): boolean {
  return error instanceof ClusterError && error.type === 'too_many_buckets_exception';
}

/** For what we can do without, and a user who may only read, or a cluster with lowered limits, is refused. */
export async function optional<Reply>(request: Promise<Reply>): Promise<Reply | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof ClusterError && error.status !== undefined && error.status < 500) return undefined;
    if (isTooManyBuckets(error)) return undefined;
    throw error;
  }
}
