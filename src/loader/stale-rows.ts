// A rewritten file has its rows at other offsets, so loading it again overwrites only some of the old ones.
// Before the load we note each old row's sequence number. Afterwards we delete those that still have it.
import type { FileHandle } from 'node:fs/promises';
import { openNameless } from '../bytes/nameless-file.js';
import { BulkBody, sendBulk } from '../elastic/bulk.js';
import { parseReply } from '../elastic/cluster.js';
import { scroll } from '../elastic/scroll.js';
import type { Indices } from './indices.js';
import { FILE_KEY_LENGTH, fileKey, OFFSET_LENGTH } from './rows/ids.js';

interface Hit {
  readonly _index: string;
  readonly _id: string;
  readonly _seq_no: number;
  readonly _primary_term: number;
}

/** The default limit of a page. */
const PAGE_SIZE = 10_000;

function decodePage(reply: Buffer): { count: number; hits: Hit[] } {
  const { hits } = parseReply<{ hits: { hits: Hit[] } }>(reply.toString()).hits;
  return { count: hits.length, hits };
}

export class StaleRows {
  #spool: FileHandle | undefined;
  #length = 0;
  readonly #extents = new Map<string, { position: number; length: number }[]>();

  constructor(private readonly indices: Indices) {}

  /** Takes the date of each path. Ids cannot be searched by prefix, so this reads every id in the index. */
  async note(index: string, dates: ReadonlyMap<string, string>): Promise<void> {
    const dateByKey = new Map([...dates].map(([path, date]) => [fileKey(path), date]));
    await this.indices.refresh(index);
    const target = { cluster: this.indices.cluster, index };
    const search = { _source: false, seq_no_primary_term: true, sort: ['_doc'] };
    for await (const { hits } of scroll(target, search, { pageSize: PAGE_SIZE, slices: 1 }, decodePage)) {
      const actions = new Map<string, string>();
      for (const { _index, _id, _seq_no: if_seq_no, _primary_term: if_primary_term } of hits) {
        const date = _id.length === FILE_KEY_LENGTH + OFFSET_LENGTH && dateByKey.get(_id.slice(0, FILE_KEY_LENGTH));
        if (!date) continue;
        const action = JSON.stringify({ delete: { _index, _id, if_seq_no, if_primary_term } });
        actions.set(date, `${actions.get(date) ?? ''}${action}\n`);
      }
      for (const [date, text] of actions) await this.#keep(date, Buffer.from(text));
    }
  }

  /** Only after every noted file of that date has been loaded again. */
  async remove(date: string): Promise<void> {
    for (const { position, length } of this.#extents.get(date) ?? []) {
      const { buffer } = await this.#spool!.read(Buffer.alloc(length), 0, length, position);
      const body = new BulkBody();
      for (const action of buffer.toString().split(/(?<=\n)/)) body.add(action);
      const [refusal] = await sendBulk(this.indices.cluster, undefined, body);
      if (refusal) throw new Error(`cannot delete the rows of a file's earlier version: ${refusal.reason}`);
    }
  }

  async close(): Promise<void> {
    await this.#spool?.close();
  }

  async #keep(date: string, bytes: Buffer): Promise<void> {
    this.#spool ??= await openNameless('stale-rows');
    await this.#spool.appendFile(bytes);
    if (!this.#extents.has(date)) this.#extents.set(date, []);
    this.#extents.get(date)!.push({ position: this.#length, length: bytes.length });
    this.#length += bytes.length;
  }
}
