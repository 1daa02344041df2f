import { SqlError, SqlState } from '../sql/error.js';
import type { Format } from '../sql/result.js';
import { utf8, type Encoding } from './encoding.js';
import type { Frame } from './frames.js';

export interface CancelKey {
  readonly processId: number;
  readonly secret: Buffer;
}

export type StartupPacket =
  | { readonly kind: 'sslRequest' | 'gssRequest' }
  | ({ readonly kind: 'cancel' } & CancelKey)
  | { readonly kind: 'startup'; readonly minorVersion: number; readonly parameters: ReadonlyMap<string, string> };

export type Target = 'statement' | 'portal';

export type FrontendMessage =
  | { readonly kind: 'query'; readonly text: string }
  | { readonly kind: 'parse'; readonly name: string; readonly text: string; readonly parameterTypes: readonly number[] }
  | {
      readonly kind: 'bind';
      readonly portal: string;
      readonly statement: string;
      readonly parameterFormats: readonly Format[];
      readonly values: readonly (Buffer | null)[];
      readonly resultFormats: readonly Format[];
    }
  | { readonly kind: 'describe'; readonly target: Target; readonly name: string }
  | { readonly kind: 'close'; readonly target: Target; readonly name: string }
  | { readonly kind: 'execute'; readonly portal: string; readonly maxRows: number }
  | { readonly kind: 'flush' | 'sync' | 'terminate' | 'functionCall' | 'copyInput' }
  /** Its length was sound and its body was not, so the next message can still be read. */
  | { readonly kind: 'malformed'; readonly error: SqlError; readonly awaitsReady: boolean };

const CANCEL_REQUEST = 80877102;
const SSL_REQUEST = 80877103;
const GSS_REQUEST = 80877104;

const violation = (message: string): SqlError => new SqlError(SqlState.protocolViolation, message);

class BodyReader {
  private at = 0;

  constructor(
    private readonly body: Buffer,
    private readonly encoding: Encoding,
  ) {}

  private advance(length: number): number {
    if (length < 0 || length > this.body.length - this.at) throw violation('insufficient data left in message');
    this.at += length;
    return this.at - length;
  }

  int32(): number {
    return this.body.readInt32BE(this.advance(4));
  }

  string(): string {
    const end = this.body.indexOf(0, this.at);
    if (end < 0) throw violation('invalid string in message');
    const start = this.advance(end + 1 - this.at);
    return start === end ? '' : this.encoding.toServer(this.body.subarray(start, end)).toString();
  }

  value(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.body.subarray(this.advance(length), this.at);
  }

  format(): Format {
    const code = this.body.readInt16BE(this.advance(2));
    if (code !== 0 && code !== 1)
      throw new SqlError(SqlState.invalidParameterValue, `unsupported format code: ${code}`);
    return code === 0 ? 'text' : 'binary';
  }

  target(messageName: string): Target {
    const code = this.body.readUInt8(this.advance(1));
    if (code !== 0x53 && code !== 0x50) throw violation(`invalid ${messageName} message subtype ${code}`);
    return code === 0x53 ? 'statement' : 'portal';
  }

  list<T>(readItem: () => T): T[] {
    const items: T[] = [];
    for (let count = this.body.readUInt16BE(this.advance(2)); count > 0; count--) items.push(readItem());
    return items;
  }

  /** Passes on what was read, provided that it was the whole body. */
  whole<const T>(message: T): T {
    if (this.at !== this.body.length) throw violation('invalid message format');
    return message;
  }
}

export function decodeStartup({ body }: Frame): StartupPacket {
  const reader = new BodyReader(body, utf8);
  const code = reader.int32();
  if (code === SSL_REQUEST) return reader.whole({ kind: 'sslRequest' });
  if (code === GSS_REQUEST) return reader.whole({ kind: 'gssRequest' });
  if (code === CANCEL_REQUEST) return { kind: 'cancel', processId: reader.int32(), secret: body.subarray(8) };
  const minorVersion = code & 0xffff;
  if (code >>> 16 !== 3) {
    throw new SqlError(
      SqlState.featureNotSupported,
      `unsupported frontend protocol ${code >>> 16}.${minorVersion}: server supports 3.0 to 3.0`,
    );
  }
  const parameters = new Map<string, string>();
  for (let name = reader.string(); name !== ''; name = reader.string()) parameters.set(name, reader.string());
  return reader.whole({ kind: 'startup', minorVersion, parameters });
}

export function decodePassword(body: Buffer): Buffer {
  if (body.length === 0 || body.indexOf(0) !== body.length - 1) throw violation('invalid password packet size');
  return body.subarray(0, -1);
}

/** A client that sent a password in its place must not find any of it quoted in an error. */
export function decodeSaslStart(body: Buffer): { mechanism: string; data: Buffer } {
  const nameEnd = body.indexOf(0);
  const reader = new BodyReader(body.subarray(nameEnd + 1), utf8);
  return reader.whole({ mechanism: body.toString('latin1', 0, nameEnd), data: reader.value() ?? Buffer.alloc(0) });
}

function decodeBody(type: string, reader: BodyReader): FrontendMessage {
  switch (type) {
    case 'Q':
      return reader.whole({ kind: 'query', text: reader.string() });
    case 'P':
      return reader.whole({
        kind: 'parse',
        name: reader.string(),
        text: reader.string(),
        parameterTypes: reader.list(() => reader.int32() >>> 0),
      });
    case 'B':
      return reader.whole({
        kind: 'bind',
        portal: reader.string(),
        statement: reader.string(),
        parameterFormats: reader.list(() => reader.format()),
        values: reader.list(() => reader.value()),
        resultFormats: reader.list(() => reader.format()),
      });
    case 'D':
      return reader.whole({ kind: 'describe', target: reader.target('DESCRIBE'), name: reader.string() });
    case 'C':
      return reader.whole({ kind: 'close', target: reader.target('CLOSE'), name: reader.string() });
    case 'E':
      return reader.whole({ kind: 'execute', portal: reader.string(), maxRows: reader.int32() });
    case 'H':
      return reader.whole({ kind: 'flush' });
    case 'S':
      return reader.whole({ kind: 'sync' });
    case 'X':
      return { kind: 'terminate' };
    case 'F':
      return { kind: 'functionCall' };
    default:
      return { kind: 'copyInput' };
  }
}

export function decodeMessage({ type, body }: Frame, encoding: Encoding): FrontendMessage {
  try {
    return decodeBody(type, new BodyReader(body, encoding));
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    return { kind: 'malformed', error, awaitsReady: type === 'Q' || type === 'S' };
  }
}
