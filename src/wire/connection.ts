import type { Socket } from 'node:net';
import type { SqlError } from '../sql/error.js';
import { encodeMessage, type BackendMessage } from './backend.js';
import { utf8, type Encoding } from './encoding.js';
import { FrameReader, type Frame } from './frames.js';
import { decodeMessage, decodeStartup, type FrontendMessage, type StartupPacket } from './frontend.js';

const FLUSH_BYTES = 32 * 1024;
const SWAMPED_BYTES = 32 * 1024 * 1024;
const READ_AHEAD_BYTES = 256 * 1024;
const PROBE_INTERVAL_MS = 500;
const KEEP_ALIVE_MS = 60_000;
/** How long a client gets to read its last messages and hang up. */
const LINGER_MS = 1000;

/** One client's socket, as messages. Only one caller at a time may wait on it. */
export class Connection {
  encoding: Encoding = utf8;
  /** False once either side has hung up. Nothing is sent after that. */
  isOpen = true;
  /** Called once, when `isOpen` turns false. */
  onEnd: ((error?: SqlError) => void) | undefined;

  private readonly frames: FrameReader;
  private output: Buffer[] = [];
  private outputSize = 0;
  private wakeReader: (() => void) | undefined;
  private wakeWriter: (() => void) | undefined;
  private probeTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly socket: Socket,
    messageBytes: number,
  ) {
    this.frames = new FrameReader(messageBytes);
    socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
    socket.on('data', (chunk: Buffer) => this.accept(chunk));
    socket.on('drain', () => this.wakeWriter?.());
    for (const event of ['end', 'error', 'close']) socket.on(event, () => this.end());
  }

  /** Undefined when the connection has ended. */
  async receiveStartup(): Promise<StartupPacket | undefined> {
    const frame = await this.nextFrame(() => this.frames.nextStartup());
    return frame && decodeStartup(frame);
  }

  /** Undefined when the connection has ended. Rejects if the client's bytes cannot be cut into messages. */
  async receive(): Promise<FrontendMessage | undefined> {
    const frame = await this.nextFrame(() => this.frames.next());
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
    if (error) this.sendError('FATAL', error);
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

  private async nextFrame(take: () => Frame | undefined): Promise<Frame | undefined> {
    while (this.isOpen) {
      const frame = take();
      if (frame) return frame;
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
