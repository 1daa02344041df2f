import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { serialize } from 'pg-protocol';

export interface Reply {
  type: string;
  body: Buffer;
}

/** A message that pg-protocol's serializer would not write. */
export function rawMessage(type: string, body: Uint8Array | string, length = body.length + 4) {
  const header = Buffer.from(`${type}0000`);
  header.writeInt32BE(length, type.length);
  return Buffer.concat([header, typeof body === 'string' ? Buffer.from(body, 'latin1') : body]);
}

/** One line for each message, with every byte that two servers should agree on. */
export function show({ type, body }: Reply) {
  const text = body.toString('latin1');
  if (type === 'E' || type === 'N') {
    const fields = Object.fromEntries(text.split('\0').map((field) => [field[0], field.slice(1)]));
    return `${fields.S} ${fields.C} ${fields.M}${fields.P ? ` at ${fields.P}` : ''}`;
  }
  if (type === 'D') {
    const values = [];
    for (let at = 2; at < body.length;) {
      const length = body.readInt32BE(at);
      at += 4 + Math.max(length, 0);
      values.push(length < 0 ? null : text.slice(at - length, at));
    }
    return `D ${JSON.stringify(values)}`;
  }
  if ('CSZ'.includes(type)) return `${type} ${text.replaceAll('\0', ' ').trim()}`;
  return text ? `${type} ${JSON.stringify(text)}` : type;
}

/** A client that speaks in single protocol messages, and reads only when asked to. */
export class WireClient {
  greeting: string[] = [];
  key = { processId: 0, secret: 0 };
  private input = Buffer.alloc(0);
  private chunks: AsyncIterator<Buffer>;

  private constructor(
    readonly url: URL,
    readonly socket: Socket,
  ) {
    this.chunks = socket.on('error', () => {})[Symbol.asyncIterator]();
  }

  static async open(address: string | URL) {
    const url = new URL(address);
    const socket = connect({ host: url.hostname, port: Number(url.port), noDelay: true });
    await once(socket, 'connect');
    return new WireClient(url, socket);
  }

  static async login(address: string, parameters: Record<string, string> = {}) {
    const client = await WireClient.open(address);
    await client.startup(parameters);
    return client;
  }

  async startup(parameters: Record<string, string> = {}, version = 0x30000) {
    const pairs = { user: this.url.username || 'postgres', database: 'postgres', ...parameters };
    const body = Buffer.from(`0000${Object.entries(pairs).flat().join('\0')}\0\0`);
    body.writeInt32BE(version);
    this.send(rawMessage('', body));
    return (this.greeting = await this.until('Z'));
  }

  send(...messages: Buffer[]) {
    this.socket.write(Buffer.concat(messages));
  }

  /** Undefined if the server hangs up first. */
  async bytes(count: number) {
    while (this.input.length < count) {
      const next = await this.chunks.next().catch(() => undefined);
      if (!next || next.done) return undefined;
      this.input = Buffer.concat([this.input, next.value]);
    }
    const bytes = this.input.subarray(0, count);
    this.input = this.input.subarray(count);
    return bytes;
  }

  async reply(): Promise<Reply | undefined> {
    const header = await this.bytes(5);
    const body = header && (await this.bytes(header.readInt32BE(1) - 4));
    return body && { type: header.toString('latin1', 0, 1), body };
  }

  /** Reads through the first message of one of these types, or to the end. */
  async until(types: string) {
    const lines: string[] = [];
    for (let reply = await this.reply(); reply; reply = await this.reply()) {
      if (reply.type === 'K') this.key = { processId: reply.body.readInt32BE(0), secret: reply.body.readInt32BE(4) };
      else lines.push(show(reply));
      if (types.includes(reply.type)) return lines;
    }
    return [...lines, 'closed'];
  }

  query(sql: string) {
    this.send(serialize.query(sql));
    return this.until('Z');
  }

  /** Resolves once the server has acted on the request. */
  async cancel({ processId, secret } = this.key) {
    const other = await WireClient.open(this.url);
    other.send(serialize.cancel(processId, secret));
    await other.until('');
    other.close();
  }

  close() {
    this.socket.destroy();
  }
}
