// StatusConfig: a directory named for the last date loaded, and under _files/ a record of each date's files.
// There are no locks. A record says only what its writer did, so the worst that a lost one causes is a second load.
import { posix } from 'node:path';
import { failedWith, type FileSystem } from '../hdfs/contract.js';
import { publish, readWhole } from '../hdfs/files.js';
import type { Counts, InputFile } from './contract.js';
import { listIfAny } from './directories.js';
import { isDate } from './periods.js';

const VERSION = 1;
const RECORD_NAME = /^(\d{8})-(\d+)\.json$/;

export interface FileRecord {
  readonly length: number;
  readonly modified: number;
  /** Present once each of its rows is indexed or set aside. */
  readonly counts?: Counts;
  /** The index may hold rows of an earlier version of the file. */
  readonly hasStaleRows?: boolean;
}

export interface DateRecord {
  /** `skipped` is for a directory that the last date had passed without our loading it. */
  readonly state: 'loading' | 'loaded' | 'skipped';
  /** The path of InputPath. */
  readonly input: string;
  readonly index?: string;
  readonly indexUuid?: string;
  /** By path. */
  readonly files: Readonly<Record<string, FileRecord>>;
}

export function isSameFile(record: FileRecord | undefined, { length, modified }: InputFile): record is FileRecord {
  return record?.length === length && record.modified === modified;
}

function parseRecord(text: string, url: string): DateRecord {
  let record: (DateRecord & { version?: number }) | undefined;
  try {
    record = JSON.parse(text) as typeof record;
  } catch {
    // Reported below.
  }
  if (record?.version === VERSION && record.files) return record;
  throw new Error(`${url} is damaged, or is from a later release. Delete it to load that date again`);
}

export class Status {
  lastDate: string | undefined;
  readonly records = new Map<string, DateRecord>();
  readonly #numbers = new Map<string, number>();
  readonly #folder: string;

  private constructor(private readonly files: FileSystem) {
    this.#folder = posix.join(files.base, '_files');
  }

  static async read(files: FileSystem): Promise<Status> {
    for (let tries = 1; ; tries++) {
      try {
        return await new Status(files).#read();
      } catch (error) {
        // Another loader replaced a record between our listing and reading it.
        if (!failedWith(error, 'not-found') || tries === 10) throw error;
      }
    }
  }

  /** Files cannot be replaced atomically, so each version of a record has the next number, and the highest counts. */
  async write(date: string, record: DateRecord): Promise<void> {
    const text = JSON.stringify({ ...record, version: VERSION });
    let number = (this.#numbers.get(date) ?? 0) + 1;
    let others: number[] = [];
    for (;;) {
      try {
        await publish(this.files, this.#pathOf(date, number), text);
        // Our number may have been free only because another loader has gone past it.
        others = ((await this.#list()).get(date) ?? []).filter((other) => other !== number);
        if (others.every((other) => other < number)) break;
      } catch (error) {
        // Another loader has that number, or had it a moment ago.
        if (!failedWith(error, 'exists') && !failedWith(error, 'not-found')) throw error;
      }
      number = Math.max(number, ...others) + 1;
    }
    this.#numbers.set(date, number);
    this.records.set(date, record);
    for (const other of others) await this.files.delete(this.#pathOf(date, other));
  }

  /** Never moves back, whichever loader comes last. */
  async advance(date: string): Promise<void> {
    const { files } = this;
    await files.mkdirs(posix.join(files.base, date));
    const dates = await this.#dates();
    this.lastDate = dates.pop();
    for (const earlier of dates) await files.delete(posix.join(files.base, earlier));
  }

  async #read(): Promise<this> {
    const { files } = this;
    this.lastDate = (await this.#dates()).at(-1);
    const marker = this.lastDate && posix.join(files.base, this.lastDate);
    if (marker && (await listIfAny(files, marker)).length > 0)
      throw new Error(`${files.urlOf(marker)} is not an empty directory. Is StatusConfig a directory of data?`);
    for (const [date, numbers] of await this.#list()) {
      const number = Math.max(...numbers);
      const path = this.#pathOf(date, number);
      this.#numbers.set(date, number);
      this.records.set(date, parseRecord((await readWhole(files, path)).toString(), files.urlOf(path)));
    }
    return this;
  }

  async #dates(): Promise<string[]> {
    return (await listIfAny(this.files, this.files.base)).map(({ name }) => name).filter(isDate);
  }

  async #list(): Promise<Map<string, number[]>> {
    const numbers = new Map<string, number[]>();
    for (const { name } of await listIfAny(this.files, this.#folder)) {
      const [, date, number] = RECORD_NAME.exec(name) ?? [];
      if (date) numbers.set(date, [...(numbers.get(date) ?? []), Number(number)]);
    }
    return numbers;
  }

  #pathOf(date: string, number: number): string {
    return posix.join(this.#folder, `${date}-${number}.json`);
  }
}
