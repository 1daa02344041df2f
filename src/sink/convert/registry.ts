// The few calls of a schema registry that a reader needs.
import { request } from 'undici';
import { isObject } from '../../bytes/json.js';
import { BadRecord, SinkFailure } from '../contract.js';

const TIMEOUT_MS = 30_000;
const MAX_REPLY_BYTES = 8 << 20;
const SCHEMA_NOT_FOUND = 40403;

export interface RegisteredSchema {
  readonly schema: string;
  readonly schemaType?: string;
  readonly references?: readonly { readonly subject: string; readonly version: number }[];
  readonly id?: number;
}

interface Reply {
  readonly status: number;
  readonly json: unknown;
}

export class Registry {
  private readonly urls: string[];
  private readonly headers: Record<string, string> = { accept: 'application/vnd.schemaregistry.v1+json' };

  constructor(urls: readonly string[], userInfo: string | undefined) {
    this.urls = urls.map((text) => {
      const { origin, pathname, username, password } = new URL(text);
      if (username) userInfo ??= decodeURIComponent(`${username}:${password}`);
      return origin + pathname.replace(/\/$/, '');
    });
    if (userInfo) this.headers.authorization = `Basic ${Buffer.from(userInfo).toString('base64')}`;
  }

  /** Only the registry's own word that there is no such schema blames the record. */
  async schema(path: string): Promise<RegisteredSchema> {
    const { status, json } = await this.get(path);
    const reply = isObject(json) ? json : {};
    if (status === 200 && typeof reply.schema === 'string') return json as RegisteredSchema;
    if (reply.error_code === SCHEMA_NOT_FOUND) throw new BadRecord(`The schema registry has nothing at ${path}.`);
    throw new SinkFailure(`The schema registry at ${this.urls[0]} gave no schema for ${path}: status ${status}.`);
  }

  /** The schema's version under the subject, or under its only subject. Older registries cannot tell. */
  async version(id: number, subject: string): Promise<number | undefined> {
    const { json } = await this.get(`/schemas/ids/${id}/versions`);
    const uses = Array.isArray(json) ? json.filter(isObject) : [];
    const use = uses.length === 1 ? uses[0] : uses.find((use) => use.subject === subject);
    return typeof use?.version === 'number' ? use.version : undefined;
  }

  private async get(path: string): Promise<Reply> {
    const failures: string[] = [];
    for (const url of this.urls.slice()) {
      try {
        const reply = await this.getFrom(url + path);
        this.urls.unshift(...this.urls.splice(this.urls.indexOf(url), 1));
        return reply;
      } catch (error) {
        failures.push(`${url}: ${(error as Error).message || (error as NodeJS.ErrnoException).code}`);
      }
    }
    throw new Error(`The schema registry is not available (${failures.join('; ')}).`);
  }

  private async getFrom(url: string): Promise<Reply> {
    const options = { headers: this.headers, signal: AbortSignal.timeout(TIMEOUT_MS), reset: true };
    const { statusCode: status, body } = await request(url, options);
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of body as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MAX_REPLY_BYTES) throw new Error(`its reply is over ${MAX_REPLY_BYTES} bytes`);
      chunks.push(chunk);
    }
    if (status >= 500 || status === 408 || status === 429) throw new Error(`status ${status}`);
    try {
      return { status, json: JSON.parse(Buffer.concat(chunks).toString()) };
    } catch {
      return { status, json: undefined };
    }
  }
}
