import { posix } from 'node:path';
import type { FileStatus, FileSystem } from '../../hdfs/contract.js';
import { listIfAny, offer } from '../../hdfs/files.js';
import { SinkFailure } from '../contract.js';
import { rangeOf, tableNameOf } from '../names.js';
import { documentText, readDocument } from './documents.js';
import type { Turns } from './turns.js';

export interface LastFile {
  readonly path: string;
  readonly last: number;
}

/** Where one topic is kept. */
export class TopicStore {
  readonly table: string;
  /** Of the committed files. */
  readonly directory: string;
  /** Lies beside the files, so that any two connectors that write the same files meet here. */
  readonly stateDirectory: string;
  readonly temporaryDirectory: string;
  private isOwned = false;
  private scan: Promise<Map<number, LastFile>> | undefined;

  constructor(
    readonly files: FileSystem,
    /** Limits the file system's calls in bulk. */
    readonly turns: Turns,
    topicsDirectory: string,
    readonly topic: string,
  ) {
    this.table = tableNameOf(topic);
    this.directory = posix.join(files.base, topicsDirectory, this.table);
    this.stateDirectory = posix.join(files.base, topicsDirectory, '+commits', this.table.toLowerCase());
    this.temporaryDirectory = posix.join(files.base, topicsDirectory, '+tmp', this.table);
  }

  /** Refuses a table that is another topic's. False if it is nobody's yet. */
  async checkOwner(): Promise<boolean> {
    if (this.isOwned) return true;
    const path = `${this.stateDirectory}/topic.json`;
    const owner = await readDocument<{ topic: string }>(this.files, path, ({ topic }) => typeof topic === 'string');
    if (owner && owner.topic !== this.topic)
      throw new SinkFailure(`The topics ${this.topic} and ${owner.topic} would share the table ${this.table}.`);
    return (this.isOwned = owner !== undefined);
  }

  async own(): Promise<void> {
    while (!(await this.checkOwner()))
      await offer(this.files, `${this.stateDirectory}/topic.json`, documentText({ topic: this.topic }));
  }

  /** The file with a Kafka partition's highest offset, in any directory. Callers at one time share a walk. */
  async lastFile(partition: number, isFresh = false): Promise<LastFile | undefined> {
    const walk = isFresh ? this.walk() : (this.scan ??= this.walk().finally(() => (this.scan = undefined)));
    return (await walk).get(partition);
  }

  private async walk(): Promise<Map<number, LastFile>> {
    const lastFiles = new Map<number, LastFile>();
    await this.eachLevel((entry) => {
      const range = entry.type === 'file' && rangeOf(this.table, entry.name);
      if (range && range.last > (lastFiles.get(range.partition)?.last ?? -1))
        lastFiles.set(range.partition, { path: entry.path, last: range.last });
      return true;
    });
    return lastFiles;
  }

  /** Visits what is in the topic's directory, and enters the directories that `visit` accepts. */
  async eachLevel(visit: (entry: FileStatus, depth: number) => boolean): Promise<void> {
    for (let level = [this.directory], depth = 0; level.length > 0; depth++) {
      const next: string[] = [];
      await this.turns.all(
        level.map((directory) => async () => {
          for (const entry of await listIfAny(this.files, directory))
            if (visit(entry, depth) && entry.type === 'directory') next.push(entry.path);
        }),
      );
      level = next;
    }
  }
}
