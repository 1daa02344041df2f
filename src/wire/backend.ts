import type { Notice } from '../sql/error.js';
import { formatAt, type Field, type Format } from '../sql/result.js';
import type { Encoding } from './encoding.js';
import type { CancelKey } from './frontend.js';

/** Idle, in a transaction block, or in a failed one. */
export type TransactionStatus = 'I' | 'T' | 'E';

export type BackendMessage =
  | { readonly kind: keyof typeof constantMessages }
  | { readonly kind: 'negotiateVersion'; readonly unknownOptions: readonly string[] }
  | { readonly kind: 'saslOffer'; readonly mechanisms: readonly string[] }
  | { readonly kind: 'saslContinue' | 'saslFinal'; readonly text: string }
  | ({ readonly kind: 'backendKey' } & CancelKey)
  | { readonly kind: 'parameterStatus'; readonly name: string; readonly value: string }
  | { readonly kind: 'ready'; readonly status: TransactionStatus }
  | { readonly kind: 'parameterDescription'; readonly types: readonly number[] }
  | { readonly kind: 'rowDescription'; readonly fields: readonly Field[]; readonly formats: readonly Format[] }
  | { readonly kind: 'commandComplete'; readonly tag: string }
  | { readonly kind: 'copyOut'; readonly format: Format; readonly columnCount: number }
  | { readonly kind: 'error' | 'notice'; readonly report: Notice };

const PROTOCOL_3_0 = 0x30000;
const AuthenticationCode = { ok: 0, password: 3, saslOffer: 10, saslContinue: 11, saslFinal: 12 };

class MessageWriter {
  private bytes = Buffer.allocUnsafe(128);
  private at = 5;

  constructor(private readonly type: string) {}

  private reserve(length: number): void {
    if (this.at + length > this.bytes.length) this.bytes = Buffer.concat([this.bytes], 2 * (this.at + length));
  }

  byte(value: number): this {
    this.reserve(1);
    this.bytes[this.at++] = value;
    return this;
  }

  int16(value: number): this {
    return this.byte(value >> 8).byte(value);
  }

  int32(value: number): this {
    return this.int16(value >> 16).int16(value);
  }

  raw(bytes: Buffer): this {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.at);
    this.at += bytes.length;
    return this;
  }

  /** A NUL inside the text would end it early, and the client would misread the rest. */
  string(text: string, encoding: Encoding): this {
    return this.raw(encoding.encode(text.replaceAll('\0', '\ufffd'))).byte(0);
  }

  finish(): Buffer {
    this.bytes[0] = this.type.charCodeAt(0);
    this.bytes.writeInt32BE(this.at - 1, 1);
    return this.bytes.subarray(0, this.at);
  }
}

const constantMessages = {
  encryptionRefused: Buffer.from('N'),
  encryptionAccepted: Buffer.from('S'),
  authenticationOk: new MessageWriter('R').int32(AuthenticationCode.ok).finish(),
  passwordRequest: new MessageWriter('R').int32(AuthenticationCode.password).finish(),
  parseComplete: new MessageWriter('1').finish(),
  bindComplete: new MessageWriter('2').finish(),
  closeComplete: new MessageWriter('3').finish(),
  noData: new MessageWriter('n').finish(),
  emptyQuery: new MessageWriter('I').finish(),
  portalSuspended: new MessageWriter('s').finish(),
  copyDone: new MessageWriter('c').finish(),
};

const formatCode = (format: Format): number => (format === 'binary' ? 1 : 0);

function encodeRowDescription(fields: readonly Field[], formats: readonly Format[], encoding: Encoding): Buffer {
  const writer = new MessageWriter('T').int16(fields.length);
  for (const [i, field] of fields.entries()) {
    writer.string(field.name, encoding).int32(field.tableOid).int16(field.columnNumber);
    writer.int32(field.typeOid).int16(field.typeSize).int32(field.typeModifier);
    writer.int16(formatCode(formatAt(formats, i)));
  }
  return writer.finish();
}

function encodeReport(type: string, report: Notice, encoding: Encoding): Buffer {
  const { severity, code, message, detail, hint, position, where, routine } = report;
  const fields = {
    S: severity,
    V: severity,
    C: code,
    M: message,
    D: detail,
    H: hint,
    P: position,
    W: where,
    R: routine,
  };
  const writer = new MessageWriter(type);
  for (const [key, value] of Object.entries(fields)) {
    if (value !== undefined) writer.string(`${key}${value}`, encoding);
  }
  return writer.byte(0).finish();
}

export function encodeMessage(message: BackendMessage, encoding: Encoding): Buffer {
  switch (message.kind) {
    case 'negotiateVersion': {
      const writer = new MessageWriter('v').int32(PROTOCOL_3_0).int32(message.unknownOptions.length);
      for (const option of message.unknownOptions) writer.string(option, encoding);
      return writer.finish();
    }
    case 'saslOffer': {
      const writer = new MessageWriter('R').int32(AuthenticationCode.saslOffer);
      for (const mechanism of message.mechanisms) writer.string(mechanism, encoding);
      return writer.byte(0).finish();
    }
    case 'saslContinue':
    case 'saslFinal':
      return new MessageWriter('R').int32(AuthenticationCode[message.kind]).raw(Buffer.from(message.text)).finish();
    case 'backendKey':
      return new MessageWriter('K').int32(message.processId).raw(message.secret).finish();
    case 'parameterStatus':
      return new MessageWriter('S').string(message.name, encoding).string(message.value, encoding).finish();
    case 'ready':
      return new MessageWriter('Z').byte(message.status.charCodeAt(0)).finish();
    case 'parameterDescription': {
      const writer = new MessageWriter('t').int16(message.types.length);
      for (const type of message.types) writer.int32(type);
      return writer.finish();
    }
    case 'rowDescription':
      return encodeRowDescription(message.fields, message.formats, encoding);
    case 'commandComplete':
      return new MessageWriter('C').string(message.tag, encoding).finish();
    case 'copyOut': {
      const code = formatCode(message.format);
      const writer = new MessageWriter('H').byte(code).int16(message.columnCount);
      for (let i = 0; i < message.columnCount; i++) writer.int16(code);
      return writer.finish();
    }
    case 'error':
      return encodeReport('E', message.report, encoding);
    case 'notice':
      return encodeReport('N', message.report, encoding);
    default:
      return constantMessages[message.kind];
  }
}

export function encodeDataRow(values: readonly (Buffer | null)[]): Buffer {
  const writer = new MessageWriter('D').int16(values.length);
  for (const value of values) {
    if (value) writer.int32(value.length).raw(value);
    else writer.int32(-1);
  }
  return writer.finish();
}

export function encodeCopyData(...parts: readonly Buffer[]): Buffer {
  return new MessageWriter('d').raw(Buffer.concat(parts)).finish();
}
