// Sends the rows under a FailurePath again. The files are only read, so a row that fails again is still in them.
import { isUtf8 } from 'node:buffer';
import { isIndexExpression } from '../config/index-names.js';
import { BulkBody, MAX_ID_BYTES, sendBulk } from '../elastic/bulk.js';
import type { FileStatus, FileSystem } from '../hdfs/contract.js';
import type { Counts } from './contract.js';
import { isHidden, walk } from './directories.js';
import { BULK_EXTENSION } from './failures.js';
import type { Indices } from './indices.js';
import { contentOf } from './local-runner.js';
import type { Report } from './report.js';
import { GUARD } from './rows/encoder.js';
import { feed, MAX_ROW_BYTES, RecordReader } from './rows/records.js';

const MAX_REASONS_SHOWN = 10;

interface Action {
  readonly line: number;
  readonly text: string;
  readonly index: string;
}

function objectOf(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text) as unknown;
    return typeof value === 'object' && value && !Array.isArray(value) ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/** Without an id, a second reload would add the row twice. */
function indexOfAction(text: string): string | undefined {
  const { _index: index, _id: id } = (objectOf(text)?.index ?? {}) as Record<string, unknown>;
  const hasId = typeof id === 'string' && id !== '' && Buffer.byteLength(id) <= MAX_ID_BYTES;
  return hasId && typeof index === 'string' && /^[^*]+$/.test(index) && isIndexExpression(index) ? index : undefined;
}

export class Reload {
  readonly #total: Counts = { indexed: 0, rejected: 0 };
  readonly #exists = new Map<string, boolean>();
  readonly #body = new BulkBody();
  #places: string[] = [];

  constructor(
    private readonly files: FileSystem,
    private readonly indices: Indices,
    private readonly batch: number,
    private readonly report: Report,
  ) {}

  async run(): Promise<void> {
    const { files, report } = this;
    let count = 0;
    for await (const entry of walk(files, files.base)) {
      if (entry.type !== 'file' || isHidden(entry.name) || !entry.name.endsWith(BULK_EXTENSION)) continue;
      count++;
      await this.#read(entry);
    }
    if (count === 0)
      throw new Error(`there is no ${BULK_EXTENSION} file of rejected rows in ${files.urlOf(files.base)}`);
    await this.#send();
    for (const [index, exists] of this.#exists) if (exists) await this.indices.refresh(index);
    const { indexed, rejected } = this.#total;
    report.hasRejects = rejected > 0;
    report.write(
      'INFO',
      `reload of ${files.urlOf(files.base)}: files=${count} indexed=${indexed} rejected=${rejected}`,
    );
  }

  async #read(file: FileStatus): Promise<void> {
    const reader = new RecordReader({ delimiter: '' }, file.path);
    let action: Action | undefined;
    for await (const _ of feed(reader, contentOf(this.files, file))) {
      while (reader.next()) {
        const { line } = reader;
        const bytes = reader.bytes.subarray(reader.start, reader.end);
        // Trimming removes a byte order mark too.
        const text = bytes.toString().trim();
        if (text === '') continue;
        const index = indexOfAction(text);
        if (action && index) this.#refuse(`${file.path}:${action.line}`, 'this action has no document');
        if (index) action = { line, text, index };
        else if (!action) this.#refuse(`${file.path}:${line}`, 'expected an index action with an _index and an _id');
        else {
          await this.#add(`${file.path}:${line}`, action, bytes, text);
          action = undefined;
        }
      }
    }
    if (action) this.#refuse(`${file.path}:${action.line}`, 'this action has no document');
  }

  async #add(place: string, { index, text: action }: Action, bytes: Buffer, document: string): Promise<void> {
    if (!this.#exists.has(index)) this.#exists.set(index, (await this.indices.uuidOf(index)) !== undefined);
    // The cluster would create it, without its mapping.
    if (!this.#exists.get(index)) return this.#refuse(place, `the index ${index} does not exist any more`);
    if (bytes.length > MAX_ROW_BYTES) return this.#refuse(place, `the line is longer than ${MAX_ROW_BYTES >> 20} MB`);
    if (!isUtf8(bytes)) return this.#refuse(place, 'the line is not UTF-8 text');
    const fields = objectOf(document);
    if (!fields) return this.#refuse(place, 'the line is not a JSON object');
    if (GUARD in fields) return this.#refuse(place, `the row is not mended yet: it still has the key ${GUARD}`);
    this.#body.add(`${action}\n${document}\n`);
    this.#places.push(place);
    if (this.#body.isFull(this.batch)) await this.#send();
  }

  async #send(): Promise<void> {
    const refusals = await sendBulk(this.indices.cluster, undefined, this.#body);
    for (const { position, reason } of refusals) this.#refuse(this.#places[position]!, reason);
    this.#total.indexed += this.#body.count - refusals.length;
    this.#body.clear();
    this.#places = [];
  }

  #refuse(place: string, reason: string): void {
    this.report.write('WARN', `${place}: ${reason}`, { isShown: ++this.#total.rejected <= MAX_REASONS_SHOWN });
  }
}
