import { setMaxListeners } from 'node:events';
import { posix } from 'node:path';
import type { HadoopSettings } from '../config/hadoop.js';
import { webOrigins } from './addresses.js';
import {
  failedWith,
  FileSystemError,
  type Content,
  type Delegation,
  type FileStatus,
  type FileSystem,
  type FileSystemOptions,
  type ReadOptions,
} from './contract.js';
import { byName, chunksOf } from './files.js';
import type { Location } from './location.js';
import { jsonOf, NameNodes, type Operation } from './name-nodes.js';
import { Outage } from './outage.js';
import { NotDirectoryError } from './refusal.js';
import { connectionFailure } from './transport.js';

interface Inode {
  readonly pathSuffix: string;
  readonly type: string;
  readonly length: number;
  readonly modificationTime: number;
  readonly fileId?: number;
}

interface Listing {
  readonly FileStatuses: { readonly FileStatus: Inode[] };
}

interface Reply {
  readonly boolean?: boolean;
  readonly FileStatus?: Inode;
  readonly FileStatuses?: Listing['FileStatuses'];
  readonly DirectoryListing?: { readonly partialListing: Listing; readonly remainingEntries: number };
}

function statusOf(path: string, { type, length, modificationTime }: Inode): FileStatus {
  const kind = type === 'DIRECTORY' ? 'directory' : 'file';
  return { path, name: posix.basename(path), type: kind, length, modified: modificationTime };
}

/** Gateways in front of other stores may have no file ids. */
function isSame(first: Inode, second: Inode | undefined): boolean {
  if (first.fileId) return first.fileId === second?.fileId;
  return first.length === second?.length && first.modificationTime === second.modificationTime;
}

function expected<Part>(part: Part | undefined): Part {
  if (part === undefined) throw new FileSystemError('refused', "the server's answer is not that of WebHDFS");
  return part;
}

export class WebHdfs implements FileSystem {
  readonly base: string;
  readonly #root: string;
  readonly #nameNodes: NameNodes;
  readonly #umask: number;
  readonly #closing = new AbortController();

  constructor(
    location: Location,
    settings: HadoopSettings,
    private readonly options: FileSystemOptions,
  ) {
    this.base = location.path;
    this.#root = `${location.scheme}://${location.authority}`;
    this.#nameNodes = new NameNodes(webOrigins(location, settings), settings, options);
    this.#umask = umaskOf(settings);
    setMaxListeners(0, this.#closing.signal);
  }

  async stat(path: string): Promise<FileStatus | undefined> {
    const inode = await this.#inode(path);
    return inode && statusOf(path, inode);
  }

  async list(path: string): Promise<FileStatus[]> {
    const inodes = await this.#listInPages(path).catch(async (error: unknown) => {
      // Before Hadoop 2.8 there are no pages.
      if (!failedWith(error, 'refused')) throw error;
      return expected((await this.#call('GET', path, { op: 'LISTSTATUS' })).FileStatuses).FileStatus;
    });
    return inodes.map((inode) => statusOf(posix.join(path, inode.pathSuffix), inode)).sort(byName);
  }

  async *read(path: string, { offset = 0, length = Infinity }: ReadOptions = {}): AsyncGenerator<Buffer> {
    const file = await this.#existing(path);
    if (file.type === 'DIRECTORY') throw new FileSystemError('refused', `${this.urlOf(path)} is a directory`);
    const end = Math.min(offset + length, file.length);
    const outage = this.#outage();
    for (let position = offset, isResumed = false; position < end; isResumed = true) {
      try {
        for await (const chunk of this.#open(path, position, end - position, isResumed ? file : undefined)) {
          position += chunk.length;
          outage.end();
          yield chunk;
        }
        if (position < end)
          throw new FileSystemError('unavailable', `${this.urlOf(path)} broke off at byte ${position}`);
      } catch (error) {
        await outage.endure(error);
      }
    }
  }

  create(path: string, content: Content): Promise<number> {
    return this.#persist(async () => {
      let sent = 0;
      async function* body(): AsyncGenerator<Uint8Array> {
        sent = 0;
        for await (const chunk of chunksOf(content)) {
          sent += chunk.length;
          yield chunk;
        }
      }
      const query = { op: 'CREATE', overwrite: true, permission: this.#permission(0o666) };
      const answer = await this.#nameNodes.ask({ method: 'PUT', path, query, body });
      await jsonOf(answer);
      // A DataNode whose connection drops closes the file with whatever has arrived.
      const length = (await this.#lookUp(path))?.length;
      if (answer.response.statusCode === 201 && length === sent) return sent;
      throw new FileSystemError('unavailable', `only ${length ?? 0} of ${sent} bytes reached ${this.urlOf(path)}`);
    });
  }

  async rename(from: string, to: string): Promise<void> {
    const source = await this.#existing(from);
    // With an option, a failure is an exception, and a directory at the target is not entered.
    const query = { op: 'RENAME', destination: to, renameoptions: 'NONE' };
    let tries = 0;
    const operation = { method: 'PUT', path: from, query, onSend: () => tries++ } as const;
    const missing = new FileSystemError('not-found', `${this.urlOf(from)} or the parent of ${to} does not exist`);
    await this.#persist(async () => {
      try {
        // HttpFS ignores the option, and answers false.
        if ((await this.#ask(operation)).boolean === false) throw missing;
      } catch (error) {
        const target = failedWith(error, 'denied') ? undefined : await this.#lookUp(to);
        if (!target) throw error;
        const wasReplyLost = (tries > 1 || failedWith(error, 'unavailable')) && from !== to && isSame(source, target);
        if (!wasReplyLost) throw new FileSystemError('exists', `${this.urlOf(to)} exists already`);
      }
    });
  }

  async mkdirs(path: string): Promise<void> {
    const reply = await this.#call('PUT', path, { op: 'MKDIRS', permission: this.#permission(0o777) });
    if (!reply.boolean) throw new FileSystemError('refused', `${this.urlOf(path)} could not be created`);
  }

  async delete(path: string, { recursive = false } = {}): Promise<void> {
    const reply = await this.#call('DELETE', path, { op: 'DELETE', recursive });
    if (!reply.boolean && (await this.#inode(path)))
      throw new FileSystemError('refused', `${this.urlOf(path)} could not be deleted`);
  }

  urlOf(path: string): string {
    return this.#root + path;
  }

  /** Its token works until this file system is closed, or for a day on a cluster with the usual settings. */
  async delegation(): Promise<Delegation> {
    await this.#inode(this.base);
    return this.#nameNodes.delegation();
  }

  close(): Promise<void> {
    this.#closing.abort(new FileSystemError('unavailable', 'the file system is closed'));
    return this.#nameNodes.close();
  }

  /** WebHDFS leaves the umask to its clients. */
  #permission(mode: number): string {
    return (mode & ~this.#umask).toString(8);
  }

  #outage(): Outage {
    return new Outage(this.options, this.#closing.signal);
  }

  async #persist<Result>(attempt: () => Promise<Result>): Promise<Result> {
    for (const outage = this.#outage(); ;) {
      try {
        return await attempt();
      } catch (error) {
        await outage.endure(error);
      }
    }
  }

  async #ask(operation: Operation): Promise<Reply> {
    return jsonOf<Reply>(await this.#nameNodes.ask(operation));
  }

  #call(method: Operation['method'], path: string, query: Operation['query']): Promise<Reply> {
    return this.#persist(() => this.#ask({ method, path, query }));
  }

  async #lookUp(path: string): Promise<Inode | undefined> {
    try {
      return expected((await this.#ask({ method: 'GET', path, query: { op: 'GETFILESTATUS' } })).FileStatus);
    } catch (error) {
      if (failedWith(error, 'not-found') || error instanceof NotDirectoryError) return undefined;
      throw error;
    }
  }

  #inode(path: string): Promise<Inode | undefined> {
    return this.#persist(() => this.#lookUp(path));
  }

  async #existing(path: string): Promise<Inode> {
    const inode = await this.#inode(path);
    if (!inode) throw new FileSystemError('not-found', `${this.urlOf(path)} does not exist`);
    return inode;
  }

  async #listInPages(path: string): Promise<Inode[]> {
    const inodes: Inode[] = [];
    for (;;) {
      const reply = await this.#call('GET', path, { op: 'LISTSTATUS_BATCH', startafter: inodes.at(-1)?.pathSuffix });
      const { partialListing, remainingEntries } = expected(reply.DirectoryListing);
      for (const inode of partialListing.FileStatuses.FileStatus) inodes.push(inode);
      if (remainingEntries === 0) return inodes;
    }
  }

  /** `begun` is the file whose first part has been read, which no other file's bytes may follow. */
  async *#open(path: string, offset: number, length: number, begun?: Inode): AsyncGenerator<Buffer> {
    const { origin, response } = await this.#nameNodes.ask({
      method: 'GET',
      path,
      query: { op: 'OPEN', offset, length },
    });
    try {
      if (begun && !isSame(begun, await this.#lookUp(path)))
        throw new FileSystemError('refused', `${this.urlOf(path)} was replaced while it was being read`);
      yield* response;
    } catch (error) {
      throw error instanceof FileSystemError ? error : connectionFailure(origin, error);
    } finally {
      response.destroy();
    }
  }
}

function umaskOf(settings: HadoopSettings): number {
  const umask = settings.get('fs.permissions.umask-mode') ?? '022';
  if (!/^0?[0-7]{2,3}$/.test(umask))
    throw new Error(`the Hadoop setting fs.permissions.umask-mode must be octal, such as 027, not ${umask}.`);
  return Number.parseInt(umask, 8);
}
