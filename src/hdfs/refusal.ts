import { FileSystemError, type FailureKind } from './contract.js';

/** The delegation token has expired or was cancelled, and a new one may do. */
export class StaleTokenError extends FileSystemError {}

export class NotDirectoryError extends FileSystemError {}

interface RemoteException {
  readonly exception?: string;
  readonly message?: string;
}

// A standby reports itself in place of any other error, and a DataNode may name the cause only in its message.
const passingCause = /\b(Standby|Retriable|SafeMode)Exception\b/;

const kinds: readonly (readonly [RegExp, FailureKind])[] = [
  [/^FileNotFound/, 'not-found'],
  [/^FileAlreadyExists/, 'exists'],
  [/^(AccessControl|Security|Authorization|Authentication)/, 'denied'],
  [/^(ParentNotDirectory|PathIs|InvalidPath|PathComponentTooLong|MaxDirectoryItems|Snapshot|Unsupported)/, 'refused'],
];

function remoteExceptionIn(body: string): RemoteException | undefined {
  try {
    return (JSON.parse(body) as { RemoteException?: RemoteException }).RemoteException;
  } catch {
    return undefined;
  }
}

function summary(text: string): string {
  const [line = ''] = text.trim().split('\n');
  return line.replace(/delegation=[\w-]+/g, 'delegation=...').slice(0, 500);
}

function pageRefusal(origin: string, status: number, page: string): FileSystemError {
  if (page.includes('Hadoop IPC port'))
    return new FileSystemError('refused', `${origin} is a NameNode's RPC port. WebHDFS is on its HTTP port`);
  const title = summary(/<title>(.*?)<\/title>/is.exec(page)?.[1] ?? page);
  const answer = `${origin} answered ${status}${title && ` (${title})`}`;
  if (status === 401) return new FileSystemError('denied', `${answer}. It wants a Kerberos login that it knows`);
  if (status === 403) return new FileSystemError('denied', answer);
  // A 404 that is not Hadoop's own says nothing about the file: the server may be starting or stopping.
  return new FileSystemError(status >= 500 || [404, 408, 429].includes(status) ? 'unavailable' : 'refused', answer);
}

export function refusal(origin: string, status: number, body: string): FileSystemError {
  const remote = remoteExceptionIn(body);
  if (!remote?.exception) return pageRefusal(origin, status, body);
  const text = `${remote.exception}: ${summary(remote.message ?? '')}`;
  const message = `${origin} answered ${text}`;
  // With permissions on, a path that leads through a file is reported as a lack of them.
  if (/^AccessControl.*\(is not a directory\)$/.test(text)) return new NotDirectoryError('refused', message);
  const kind = kinds.find(([name]) => name.test(remote.exception!))?.[1];
  if ((!kind || kind === 'denied') && passingCause.test(text)) return new FileSystemError('unavailable', message);
  if ((!kind || kind === 'denied') && text.includes('InvalidToken')) return new StaleTokenError('denied', message);
  // What remains are mostly plain IOExceptions about DataNodes and connections.
  return new FileSystemError(kind ?? (status === 400 ? 'refused' : 'unavailable'), message);
}
