// StatusConfig: a directory named for the last date loaded, and under _files/ a record of each date's files.
// There are no locks. A record says only what its writer did, so the worst that a lost one causes is a second load.
import { posix } from 'node:path';
import { retrying, type RetryPolicy } from '../config/backoff.js';
import { requestEach } from '../hdfs/ahead.js';
import { failedWith, type FileSystem } from '../hdfs/contract.js';
import { listIfAny, publish, readWhole } from '../hdfs/files.js';
import type { Counts, InputFile } from './contract.js';
import { isDate } from './periods.js';

const VERSION = 1;
const RECORD_NAME = /^(\d{8})-(\d+)\.json$/;
const REREADING: RetryPolicy = { retries: 9, firstDelay: 10, maxDelay: 200 };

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
  /** Empty where ids follow from places in files. */
  readonly idField?: string;
  /** The index was there before the status was, so it may hold rows of an earlier version of any file. */
  readonly hasStaleRows?: boolean;
  /** By path. */
  readonly files: Readonly<Record<string, FileRecord>>;
}

export type DatedRecord = readonly [date: string, record: DateRecord];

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

  static read(files: FileSystem): Promise<Status> {
    // Another loader may replace a record between our listing and reading it.
    return retrying(REREADING, () => new Status(files).#read(), {
      isPassing: (error) => failedWith(error, 'not-found'),
    });
  }

  /** Files cannot be replaced atomically, so each version of a record has the next number, and the highest counts. */
  async write(records: readonly DatedRecord[]): Promise<void> {
    if (records.length === 0) return;
    const wereTaken = await requestEach(records, (record) => this.#publishNext(record));
    const listed = await this.#list();
    const again: DatedRecord[] = [];
    const outdated: string[] = [];
    for (const [at, [date, record]] of records.entries()) {
      const number = this.#numbers.get(date)!;
      const numbers = listed.get(date) ?? [];
      const highest = Math.max(number, ...numbers);
      this.#numbers.set(date, highest);
      this.records.set(date, record);
      // Our number may have been free only because another loader has gone past it.
      if (wereTaken[at] || highest > number) again.push([date, record]);
      else outdated.push(...numbers.filter((other) => other < number).map((other) => this.#pathOf(date, other)));
    }
    await requestEach(outdated, (path) => this.files.delete(path));
    await this.write(again);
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
    await requestEach(await this.#list(), async ([date, numbers]) => {
      const number = Math.max(...numbers);
      const path = this.#pathOf(date, number);
      this.#numbers.set(date, number);
      this.records.set(date, parseRecord((await readWhole(files, path)).toString(), files.urlOf(path)));
    });
    return this;
  }

  /** True if another loader has that number, or had it a moment ago. */
  async #publishNext([date, record]: DatedRecord): Promise<boolean> {
    const number = (this.#numbers.get(date) ?? 0) + 1;
    this.#numbers.set(date, number);
    try {
      await publish(this.files, this.#pathOf(date, number), JSON.stringify({ ...record, version: VERSION }));
      return false;
    } catch (error) {
      if (failedWith(error, 'exists') || failedWith(error, 'not-found')) return true;
      throw error;
    }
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
