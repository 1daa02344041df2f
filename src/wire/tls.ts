import type { Socket } from 'node:net';
import { createServer, type Server, type TLSSocket } from 'node:tls';

export const ALPN_PROTOCOL = 'postgresql';

export interface TlsIdentity {
  /** PEM, like the key. The server's own comes first, then any intermediates. */
  readonly certificate: string;
  readonly key: string;
  /** The `tls-server-end-point` channel binding, if the certificate's algorithm has one. */
  readonly binding: Buffer | undefined;
}

export interface TlsPolicy {
  /** Asked only when a client wants TLS, so that a certificate can be made on demand. */
  readonly acceptor: () => Promise<TlsAcceptor>;
  readonly isRequired: boolean;
}

function endpointsOf({ remoteAddress, remotePort, localAddress, localPort }: Socket): string {
  return `${remoteAddress} ${remotePort} ${localAddress} ${localPort}`;
}

/** Starts TLS on accepted sockets. A bare TLSSocket would swallow the errors that come after its handshake. */
export class TlsAcceptor {
  readonly binding: Buffer | undefined;
  private readonly server: Server;
  private readonly pending = new Map<string, (socket?: TLSSocket) => void>();

  /** Throws if the certificate or the key cannot be used. */
  constructor({ certificate, key, binding }: TlsIdentity) {
    this.binding = binding;
    this.server = createServer({ cert: certificate, key, minVersion: 'TLSv1.2', ALPNProtocols: [ALPN_PROTOCOL] });
    this.server.on('secureConnection', (socket) => this.pending.get(endpointsOf(socket))?.(socket));
    this.server.on('tlsClientError', (_, socket) => socket.destroy());
  }

  /** Undefined if the handshake fails. */
  accept(plain: Socket): Promise<TLSSocket | undefined> {
    const endpoints = endpointsOf(plain);
    return new Promise((resolve) => {
      const settle = (socket?: TLSSocket): void => {
        if (this.pending.get(endpoints) === settle) this.pending.delete(endpoints);
        resolve(socket);
      };
      this.pending.set(endpoints, settle);
      plain.once('close', () => settle());
      this.server.emit('connection', plain);
    });
  }
}
