import { SqlError, SqlState } from '../sql/error.js';

export interface Frame {
  /** Empty for the packets that come before a session, which have no type byte. */
  readonly type: string;
  readonly body: Buffer;
}

const SMALL_MESSAGE_BYTES = 10_000;
const LARGE_TYPES = 'QPBFd';
const SMALL_TYPES = 'DECHSXcf';
const LOGIN_TYPES = 'pX';

/** Cuts a client's bytes into messages. After it throws, the stream cannot be trusted any more. */
export class FrameReader {
  private chunks: Buffer[] = [];
  /** How many bytes wait to be read. */
  size = 0;

  constructor(private readonly messageBytes: number) {}

  push(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.size += chunk.length;
  }

  get firstByte(): number | undefined {
    return this.chunks[0]?.[0];
  }

  /** Gives up the bytes that wait to be read. */
  drain(): Buffer {
    this.size = 0;
    return Buffer.concat(this.chunks.splice(0));
  }

  nextStartup(): Frame | undefined {
    const length = this.peek(4)?.readInt32BE(0);
    if (length === undefined) return undefined;
    if (length < 8 || length > SMALL_MESSAGE_BYTES) {
      throw new SqlError(SqlState.protocolViolation, 'invalid length of startup packet');
    }
    return this.take('', 4, length);
  }

  /** A client that has yet to log in may only answer or leave, and briefly. */
  nextLogin(): Frame | undefined {
    return this.nextAmong('', LOGIN_TYPES);
  }

  next(): Frame | undefined {
    return this.nextAmong(LARGE_TYPES, SMALL_TYPES);
  }

  private nextAmong(largeTypes: string, smallTypes: string): Frame | undefined {
    const header = this.peek(5);
    if (!header) return undefined;
    const type = String.fromCharCode(header.readUInt8(0));
    const isLarge = largeTypes.includes(type);
    if (!isLarge && !smallTypes.includes(type)) {
      throw new SqlError(SqlState.protocolViolation, `invalid frontend message type ${header.readUInt8(0)}`);
    }
    const length = header.readInt32BE(1);
    const limit = isLarge ? this.messageBytes : SMALL_MESSAGE_BYTES;
    if (length < 4 || length > limit) {
      throw new SqlError(SqlState.protocolViolation, 'invalid message length', {
        detail: `A message of type "${type}" takes 4 to ${limit} bytes, and this one claims ${length}.`,
      });
    }
    return this.take(type, 5, length + 1);
  }

  /** A buffer that starts with the next `length` bytes. Chunks are joined only once all of those have arrived. */
  private peek(length: number): Buffer | undefined {
    if (this.size < length) return undefined;
    let count = 0;
    for (let covered = 0; covered < length; count++) covered += this.chunks[count]?.length ?? 0;
    if (count > 1) this.chunks.splice(0, count, Buffer.concat(this.chunks.slice(0, count)));
    return this.chunks[0];
  }

  private take(type: string, headerLength: number, length: number): Frame | undefined {
    const bytes = this.peek(length);
    if (!bytes) return undefined;
    if (bytes.length === length) this.chunks.shift();
    else this.chunks[0] = bytes.subarray(length);
    this.size -= length;
    return { type, body: bytes.subarray(headerLength, length) };
  }
}
