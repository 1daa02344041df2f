// Rejected rows under FailurePath. Names follow from content, so a second load of the same files finds its rejects
// already there. Nothing is ever replaced or deleted.
import { posix } from 'node:path';
import { digest } from '../bytes/digest.js';
import type { FileSystem } from '../hdfs/contract.js';
import { offer, readWhole } from '../hdfs/files.js';
import type { Reject } from './contract.js';

const VERSION = 1;
const MAX_PART_SIZE = 4 << 20;
export const BULK_EXTENSION = '.json';

export class Failures {
  /** The directory's URL, once a row has been set aside. */
  url: string | undefined;
  /** The first row that was set aside. */
  first: Reject | undefined;
  #directory: string | undefined;
  #part: Reject[] = [];
  #size = 0;
  readonly #key: string;

  /** `identity` is the same for each load of the same files into the same index. */
  constructor(
    private readonly files: FileSystem,
    identity: string,
  ) {
    this.#key = digest(identity).slice(0, 12);
  }

  async add(rejects: readonly Reject[]): Promise<void> {
    this.first ??= rejects[0];
    for (const reject of rejects) {
      if (this.#size >= MAX_PART_SIZE) await this.flush();
      this.#part.push(reject);
      // An allowance for the reason, whose own length may differ from one load to the next.
      this.#size += reject.bulk.length + 256;
    }
  }

  async flush(): Promise<void> {
    const part = this.#part;
    if (part.length === 0) return;
    this.#part = [];
    this.#size = 0;
    this.#directory ??= await this.#claim();
    this.url = this.files.urlOf(this.#directory);
    const { file, offset } = part[0]!;
    const bulk = part.map((reject) => reject.bulk).join('');
    const reasons = part.map((reject) => `${JSON.stringify({ version: VERSION, ...reject, bulk: undefined })}\n`);
    const label = posix
      .basename(file)
      .replaceAll(/[^\w.-]/g, '_')
      .slice(0, 100);
    const name = `${label}-${String(offset).padStart(12, '0')}-${digest(file + bulk).slice(0, 12)}`;
    await offer(this.files, posix.join(this.#directory, `${name}.reasons.jsonl`), reasons.join(''));
    await offer(this.files, posix.join(this.#directory, name + BULK_EXTENSION), bulk);
  }

  /** Whoever first rejects a row of these files fixes the time in the directory's name. */
  async #claim(): Promise<string> {
    const { files } = this;
    const claim = posix.join(files.base, '_times', this.#key);
    await offer(files, claim, new Date().toISOString().replaceAll(/\D/g, '').slice(0, 14));
    const time = (await readWhole(files, claim)).toString().replaceAll(/\D/g, '');
    return posix.join(files.base, `${time}-${this.#key}`);
  }
}
