import type { Socket } from 'node:net';
import { SqlError, SqlState } from '../sql/error.js';
import { encodeMessage, type BackendMessage } from './backend.js';
import { utf8, type Encoding } from './encoding.js';
import { FrameReader } from './frames.js';
import { decodeMessage, decodeStartup, type FrontendMessage, type StartupPacket } from './frontend.js';
import { isLoopback } from './loopback.js';
import type { TlsAcceptor } from './tls.js';

const FLUSH_BYTES = 32 * 1024;
const SWAMPED_BYTES = 32 * 1024 * 1024;
const READ_AHEAD_BYTES = 256 * 1024;
const PROBE_INTERVAL_MS = 500;
const KEEP_ALIVE_MS = 60_000;
/** How long a client gets to read its last messages and hang up. */
const LINGER_MS = 1000;
/** No start-up packet is long enough to begin with this byte. */
const TLS_HANDSHAKE_RECORD = 0x16;

export interface TlsState {
  readonly version: string | null;
  readonly cipher: string;
  /** The protocol agreed by ALPN, if any. */
  readonly protocol: string | undefined;
  readonly binding: Buffer | undefined;
}

interface Endpoint {
  readonly address?: string;
  readonly port?: number;
}

export function connectionLost(): SqlError {
  return new SqlError(SqlState.connectionFailure, 'connection to client lost');
}

/** One client's socket, as messages. Only one caller at a time may wait on it. */
export class Connection {
  encoding: Encoding = utf8;
  /** False once either side has hung up. Nothing is sent after that. */
  isOpen = true;
  /** Called once, when `isOpen` turns false. */
  onEnd: ((error?: SqlError) => void) | undefined;
  tls: TlsState | undefined;
  readonly peer: Endpoint;
  readonly local: Endpoint;

  private isInHandshake = false;
  private readonly frames: FrameReader;
  private output: Buffer[] = [];
  private outputSize = 0;
  private wakeReader: (() => void) | undefined;
  private wakeWriter: (() => void) | undefined;
  private probeTimer: NodeJS.Timeout | undefined;

  constructor(
    private socket: Socket,
    messageBytes: number,
  ) {
    this.frames = new FrameReader(messageBytes);
    socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
    this.peer = { address: socket.remoteAddress, port: socket.remotePort };
    this.local = { address: socket.localAddress, port: socket.localPort };
    this.listenTo(socket);
  }

  /** Whether nobody on the network can read it. */
  get isPrivate(): boolean {
    return this.tls !== undefined || isLoopback(this.peer.address ?? '');
  }

  /** Waits for the client's first byte. */
  async opensWithTls(): Promise<boolean> {
    return (await this.receiveBy(() => this.frames.firstByte)) === TLS_HANDSHAKE_RECORD;
  }

  /** Agrees to an SSLRequest. What came in clear after the request must not pass for what came under TLS. */
  acceptTlsRequest(acceptor: TlsAcceptor): Promise<void> {
    if (this.frames.size > 0) {
      throw new SqlError(SqlState.protocolViolation, 'received unencrypted data after SSL request');
    }
    this.send({ kind: 'encryptionAccepted' });
    this.flush();
    return this.startTls(acceptor);
  }

  /** Unread bytes go to the handshake. If that fails, the connection ends. */
  async startTls(acceptor: TlsAcceptor): Promise<void> {
    if (!this.isOpen) return;
    this.resume();
    this.socket.pause().removeAllListeners('data').unshift(this.frames.drain());
    this.isInHandshake = true;
    const secure = await acceptor.accept(this.socket);
    if (!secure) return this.end();
    this.isInHandshake = false;
    this.socket = secure;
    this.listenTo(secure);
    this.tls = {
      version: secure.getProtocol(),
      cipher: secure.getCipher().name,
      protocol: secure.alpnProtocol || undefined,
      binding: acceptor.binding,
    };
  }

  /** Sends an authentication request, and gives the body of the answer. Rejects if the client leaves instead. */
  async challenge(request: BackendMessage): Promise<Buffer> {
    this.send(request);
    this.flush();
    const frame = await this.receiveBy(() => this.frames.nextLogin());
    if (frame?.type !== 'p') throw connectionLost();
    return frame.body;
  }

  /** Undefined when the connection has ended. */
  async receiveStartup(): Promise<StartupPacket | undefined> {
    const frame = await this.receiveBy(() => this.frames.nextStartup());
    return frame && decodeStartup(frame);
  }

  /** Undefined when the connection has ended. Rejects if the client's bytes cannot be cut into messages. */
  async receive(): Promise<FrontendMessage | undefined> {
    const frame = await this.receiveBy(() => this.frames.next());
    return frame && decodeMessage(frame, this.encoding);
  }

  send(message: BackendMessage): void {
    this.sendBytes(encodeMessage(message, this.encoding));
  }

  sendError(severity: 'ERROR' | 'FATAL', { code, message, diagnostics }: SqlError): void {
    this.send({ kind: 'error', report: { ...diagnostics, severity, code, message } });
  }

  /** Takes whole messages. They wait for `flush` unless much has gathered. */
  sendBytes(bytes: Buffer): void {
    if (!this.isOpen) return;
    this.output.push(bytes);
    this.outputSize += bytes.length;
    if (this.outputSize >= FLUSH_BYTES) this.flush();
  }

  flush(): void {
    const { output, outputSize, socket } = this;
    if (outputSize === 0) return;
    this.output = [];
    this.outputSize = 0;
    if (outputSize < 2 * FLUSH_BYTES) {
      socket.write(Buffer.concat(output, outputSize));
      return;
    }
    // The last part is the large one, and is not worth copying.
    socket.cork();
    socket.write(Buffer.concat(output.slice(0, -1)));
    socket.write(output.at(-1) ?? '');
    socket.uncork();
  }

  /** The client is behind with reading: wait for `drained` before producing more. */
  get isCongested(): boolean {
    return this.isOpen && this.socket.writableNeedDrain;
  }

  /** So much is unsent that what cannot wait had better be dropped. */
  get isSwamped(): boolean {
    return this.socket.writableLength > SWAMPED_BYTES;
  }

  drained(): Promise<void> {
    return new Promise((resolve) => (this.wakeWriter = resolve));
  }

  /** Hangs up, after telling the client why if there is an error. */
  end(error?: SqlError): void {
    if (!this.isOpen) return;
    if (this.isInHandshake) this.socket.destroy();
    else if (error) this.sendError('FATAL', error);
    this.flush();
    this.isOpen = false;
    // Closing with input unread would reset the connection, and the client could lose the error.
    this.resume();
    if (!this.socket.destroyed) {
      const linger = setTimeout(() => this.socket.destroy(), LINGER_MS);
      this.socket.end().once('close', () => clearTimeout(linger));
    }
    this.onEnd?.(error);
    this.wakeReader?.();
    this.wakeWriter?.();
  }

  private listenTo(socket: Socket): void {
    socket.on('data', (chunk: Buffer) => this.accept(chunk));
    socket.on('drain', () => this.wakeWriter?.());
    for (const event of ['end', 'error', 'close']) socket.on(event, () => this.end());
  }

  private async receiveBy<Item>(take: () => Item | undefined): Promise<Item | undefined> {
    while (this.isOpen) {
      const item = take();
      if (item !== undefined) return item;
      this.resume();
      await new Promise<void>((resolve) => (this.wakeReader = resolve));
    }
    return undefined;
  }

  private accept(chunk: Buffer): void {
    if (!this.isOpen) return;
    this.frames.push(chunk);
    const { wakeReader } = this;
    this.wakeReader = undefined;
    if (wakeReader) wakeReader();
    else if (this.frames.size > READ_AHEAD_BYTES) this.pause();
  }

  /** A paused socket cannot see its peer hang up, but writing to it fails. So it is sent what changes nothing. */
  private pause(): void {
    this.socket.pause();
    this.probeTimer ??= setInterval(() => {
      if (this.socket.writableLength > 0) return;
      this.send({ kind: 'parameterStatus', name: 'integer_datetimes', value: 'on' });
      this.flush();
    }, PROBE_INTERVAL_MS);
  }

  private resume(): void {
    if (!this.probeTimer) return;
    clearInterval(this.probeTimer);
    this.probeTimer = undefined;
    this.socket.resume();
  }
}
