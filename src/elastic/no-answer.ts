import { HTTP_PORT, TRANSPORT_PORT } from '../config/cluster-settings.js';
import { ClusterError } from './error.js';

/** No whole reply came from a node. */
export class NoAnswer extends ClusterError {
  constructor(
    message: string,
    /** If false, the node surely did not get the request. */
    readonly maybeReceived: boolean,
    /** The node has stalled, or is not set up as we are, so that asking it again is of no use. */
    readonly isLasting: boolean,
  ) {
    super(message);
  }
}

const NEEDS_HTTP_PORT = `elastigres needs the HTTP port, usually ${HTTP_PORT}, and not the transport port`;

/** By the error's code and message. */
const MISMATCHES: readonly (readonly [RegExp, string])[] = [
  [/ALTNAME/, 'Use a name that the certificate has, or set elasticsearch.tls.verify-hostnames=false'],
  [
    /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/,
    "Put the authority of the cluster's certificate in the trust store, or name its PEM file in NODE_EXTRA_CA_CERTS",
  ],
  [/^CERT_/, "The cluster's certificate is not valid"],
  [/ALERT_.*(CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)/, 'The cluster wants a client certificate that it trusts'],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, 'That port does not speak TLS, so its URL must start with http'],
  [/HPE_INVALID_CONSTANT|Expected HTTP\//, `That port does not speak plain HTTP: ${NEEDS_HTTP_PORT}`],
];

export function noAnswer(url: URL, error: NodeJS.ErrnoException & { reason?: string }, wasSent: boolean): NoAnswer {
  const { code, message, reason } = error;
  if (code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT')
    return new NoAnswer(`the cluster at ${url.origin} did not answer in time`, true, true);
  const mismatch = MISMATCHES.find(([pattern]) => pattern.test(`${code} ${message}`))?.[1];
  const advice = url.port === String(TRANSPORT_PORT) ? NEEDS_HTTP_PORT : mismatch;
  const cause = [(reason ?? message).trim() || code, advice].filter(Boolean).join('. ');
  return new NoAnswer(`no answer from the cluster at ${url.origin}: ${cause}`, wasSent, mismatch !== undefined);
}
