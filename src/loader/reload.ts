// Sends the rows under a FailurePath again. The files are only read, so a row that fails again is still in them.
import { isUtf8 } from 'node:buffer';
import { isIndexExpression } from '../config/index-names.js';
import { MAX_ID_BYTES, type Refusal } from '../elastic/bulk.js';
import type { FileSystem } from '../hdfs/contract.js';
import { collect } from '../hdfs/files.js';
import { contentsOf, type Bytes } from './content.js';
import type { Counts } from './contract.js';
import { isHidden, walk } from './directories.js';
import { BULK_EXTENSION } from './failures.js';
import type { Indices } from './indices.js';
import { Batch, Pipeline } from './pipeline.js';
import type { Report } from './report.js';
import { GUARD } from './rows/encoder.js';
import { hashId } from './rows/ids.js';
import { viewOf } from './rows/json-bytes.js';
import { otherFormat } from './rows/other-formats.js';
import { feed, MAX_ROW_BYTES, RecordReader } from './rows/records.js';

const MAX_REASONS_SHOWN = 10;

type JsonObject = Readonly<Record<string, unknown>>;

interface Action {
  readonly line: number;
  readonly text: string;
  readonly index: string;
  readonly id: string;
}

class PlacedBatch extends Batch {
  /** The file and line of each document. */
  readonly places: string[] = [];
}

function objectOf(text: string): JsonObject | undefined {
  try {
    return text.startsWith('{') ? (JSON.parse(text) as JsonObject) : undefined;
  } catch {
    return undefined;
  }
}

/** Without an id, a second reload would add the row twice. */
function actionOf(fields: JsonObject | undefined, text: string, line: number): Action | undefined {
  const { _index: index, _id: id } = (fields?.index ?? {}) as JsonObject;
  const hasId = typeof id === 'string' && id !== '' && Buffer.byteLength(id) <= MAX_ID_BYTES;
  const hasIndex = typeof index === 'string' && /^[^*]+$/.test(index) && isIndexExpression(index);
  return hasId && hasIndex ? { line, text, index, id } : undefined;
}

function documentProblem(bytes: Buffer, fields: JsonObject | undefined): string | undefined {
  if (bytes.length > MAX_ROW_BYTES) return `the line is longer than ${MAX_ROW_BYTES >> 20} MB`;
  if (!isUtf8(bytes)) return 'the line is not UTF-8 text';
  if (!fields) return 'the line is not a JSON object';
  return GUARD in fields ? `the row is not mended yet: it still has the key ${GUARD}` : undefined;
}

export class Reload {
  readonly #total: Counts = { indexed: 0, rejected: 0 };
  readonly #exists = new Map<string, boolean>();
  readonly #pipeline: Pipeline<PlacedBatch>;

  constructor(
    private readonly files: FileSystem,
    private readonly indices: Indices,
    private readonly batch: number,
    private readonly report: Report,
  ) {
    this.#pipeline = new Pipeline(indices.cluster, undefined, PlacedBatch, (sent, refusals) =>
      this.#settle(sent, refusals),
    );
  }

  async run(): Promise<void> {
    const { files, report } = this;
    const url = files.urlOf(files.base);
    const found = (await collect(walk(files, files.base))).filter(
      ({ type, name }) => type === 'file' && !isHidden(name) && name.endsWith(BULK_EXTENSION),
    );
    if (found.length === 0)
      throw new Error(`there is no ${BULK_EXTENSION} file of rejected rows in ${url}. Give a table's FailurePath.`);
    try {
      for await (const [{ path }, content] of contentsOf(files, found)) await this.#read(path, content);
      await this.#pipeline.finish();
    } finally {
      await this.#pipeline.abandon();
    }
    for (const [index, exists] of this.#exists) if (exists) await this.indices.refresh(index);
    const { indexed, rejected } = this.#total;
    report.hasRejects = rejected > 0;
    report.write('info', `reload of ${url}: files=${found.length} indexed=${indexed} rejected=${rejected}`);
  }

  async #read(path: string, content: Bytes): Promise<void> {
    const reader = new RecordReader({ delimiter: '' }, path);
    let action: Action | undefined;
    for await (const _ of feed(reader, content)) {
      while (reader.next()) {
        const { line } = reader;
        const bytes = reader.bytes.subarray(reader.start, reader.end);
        if (line === 1 && otherFormat(bytes)) return this.#refuse(path, 'the file is not UTF-8 text. Save it as UTF-8');
        // Trimming removes a byte order mark too.
        const text = bytes.toString().trim();
        if (text === '') continue;
        const fields = objectOf(text);
        const next = actionOf(fields, text, line);
        if (next) {
          if (action) this.#refuse(`${path}:${action.line}`, 'this action has no document');
          if (!this.#exists.has(next.index))
            this.#exists.set(next.index, (await this.indices.uuidOf(next.index)) !== undefined);
        } else if (!action) this.#refuse(`${path}:${line}`, 'expected an index action with an _index and an _id');
        else if (this.#add(`${path}:${line}`, action, text, documentProblem(bytes, fields)))
          await this.#pipeline.flush();
        action = next;
      }
    }
    if (action) this.#refuse(`${path}:${action.line}`, 'this action has no document');
  }

  /** True once the batch is full. */
  #add(place: string, { index, id, text }: Action, document: string, problem: string | undefined): boolean {
    const { body, places, idHashes } = this.#pipeline.batch;
    // The cluster would create it, without its mapping.
    if (!this.#exists.get(index)) this.#refuse(place, `the index ${index} does not exist any more`);
    else if (problem) this.#refuse(place, problem);
    else {
      const key = viewOf(id);
      idHashes.add(hashId(key, 0, key.byteLength));
      places[body.count] = place;
      body.add(`${text}\n${document}\n`);
    }
    return body.isFull(this.batch);
  }

  #settle({ body, places }: PlacedBatch, refusals: readonly Refusal[]): void {
    for (const { position, reason } of refusals) this.#refuse(places[position]!, reason);
    this.#total.indexed += body.count - refusals.length;
  }

  #refuse(place: string, reason: string): void {
    this.report.write('warn', `${place}: ${reason}`, { isShown: ++this.#total.rejected <= MAX_REASONS_SHOWN });
  }
}
