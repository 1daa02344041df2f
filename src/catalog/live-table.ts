import type { TableDescription } from '../config/table-files.js';
import { parseReply, type Cluster } from '../elastic/cluster.js';
import { matchAll } from '../elastic/dsl.js';
import { ClusterError } from '../elastic/error.js';
import { fetchPage, searchRequest, type Target } from '../elastic/search.js';
import { AUDIT_LIMIT, sourceValues } from './audits.js';
import { coalesce } from './coalesce.js';
import { withDescription } from './described-mapping.js';
import { readEpoch, type Epoch } from './epoch.js';
import { ExtraValues } from './extra-values.js';
import { Facts, type Check, type Scope } from './facts.js';
import { describeAliases, fetchAlias, fetchDefinitions, type IndexDefinitions } from './index-definition.js';
import { readMapping, type IndexMapping } from './mapping.js';
import { isGlimpseWhole, severalValues, severalValuesGlimpse } from './probes.js';
import { buildTable, maxResultWindow, uniformParts, type Column, type Table, type TableIdentity } from './table.js';

/** A change of mapping that comes with no write goes unnoticed for at most this long. */
const MAPPING_MILLISECONDS = 1000;
/** Where any write spoils a slow check, it is tried again only after this long without one. */
const QUIET_MILLISECONDS = 60_000;
const PAGE_BYTES = 4_000_000;
const SAMPLE_SIZE = 20;
const NO_DOCUMENTS: Epoch = { signature: '', documents: 0, copies: [] };

/** How the tables of one cluster are read. */
export interface Reach {
  readonly cluster: Cluster;
  /** Stops the checks that run in the background. */
  readonly signal: AbortSignal;
  /** Hits or groups to a request. By default it follows the size of the documents. */
  readonly pageSize?: number;
}

/** Follows one table as its mappings and documents change. */
export class LiveTable {
  readonly target: Target;
  readonly fixedPageSize: number | undefined;
  table: Table;
  epoch = NO_DOCUMENTS;
  #epochTime = 0;
  #definitions = '';
  #mappingTime = 0;
  #wantsMapping = true;
  #aliases = '';
  #facts = new Facts();
  /** Paths with several values: by what checks last found, and by what scans met. */
  #foundArrays = new Set<string>();
  #metArrays = new Set<string>();
  #extraValues = new ExtraValues();
  /** For the mappings as they are now. */
  #extraValuesSought: Promise<void> | undefined;
  #audited: { epoch: Epoch; table: Table } | undefined;
  #sample = { documents: 0, hitBytes: 1 };
  readonly #refresh = coalesce(() => this.#read());

  constructor(
    identity: TableIdentity,
    { cluster, signal, pageSize }: Reach,
    private readonly description?: TableDescription,
  ) {
    this.target = { cluster, signal, index: identity.index };
    this.fixedPageSize = pageSize;
    this.table = buildTable(identity, [], new Set());
  }

  get exists(): boolean {
    return this.table.indices.length > 0;
  }

  get arrays(): ReadonlySet<string> {
    return new Set([...this.#foundArrays, ...this.#metArrays]);
  }

  /** The size of a hit with its source, going by a few. */
  get hitBytes(): number {
    return this.#sample.hitBytes;
  }

  /** How many hits to ask for at once, so that pages of whole sources, or of so many doc values, stay small. */
  pageSize(docValues?: number): number {
    const hitBytes = docValues === undefined ? this.#sample.hitBytes : 50 + 40 * docValues;
    return Math.min(this.fixedPageSize ?? Math.max(10, Math.floor(PAGE_BYTES / hitBytes)), maxResultWindow(this.table));
  }

  /** Catches up with all that happened before the call. */
  refresh(wantsMapping: boolean): Promise<void> {
    this.#wantsMapping ||= wantsMapping;
    return this.#refresh();
  }

  learn<Fact>(check: Check<Fact>, columns: readonly Column[]): Promise<Fact[]> {
    return this.#facts.learn(check, columns, this.#scope);
  }

  isSettled(check: Check<unknown>, column: Column): boolean {
    return this.#facts.isSettled(check, column, this.epoch);
  }

  /** Starts a slow check for the sake of later statements. It takes other columns along. */
  learnLater(check: Check<unknown>, column: Column, others: readonly Column[] = []): void {
    const mayLast = this.epoch.copies.length > 0 || Date.now() - this.#epochTime > QUIET_MILLISECONDS;
    if (this.isSettled(check, column) || (this.#facts.isSpoilt(check, column, this.epoch) && !mayLast)) return;
    // The next statement to want the fact tries again.
    this.learn(check, [column, ...others.filter((other) => other !== column)]).catch(() => {});
  }

  /** Finds out which of these columns are arrays. Only a proof reads all doc values of a huge table. */
  async settleTypes(paths: ReadonlySet<string>, needsProof: boolean): Promise<void> {
    const { table, epoch } = this;
    const scalars = table.columns.filter(({ type }) => type !== 'jsonb');
    const columns = scalars.filter(({ path }) => paths.has(path));
    if (columns.length === 0) return;
    const isSmall = epoch.documents <= AUDIT_LIMIT;
    // Reading sources costs the same for all columns as for one.
    const isAudited = this.#audited?.epoch === epoch && this.#audited.table === table;
    const audited = isSmall && !isAudited ? scalars.filter((column) => !isKeptOutOfSource(column)) : [];
    const probed = isSmall ? columns.filter(isKeptOutOfSource) : columns.flatMap(uniformParts);
    const isWhole = needsProof || isGlimpseWhole(epoch.documents, columns.length);
    const [audits, probes] = await Promise.all([
      this.learn(sourceValues, audited),
      this.learn(isWhole ? severalValues : severalValuesGlimpse, probed),
      needsProof && (this.#extraValuesSought ??= this.#seekExtraValues()),
    ]);
    // An audit sees every document, so it also tells when an array is gone. A glimpse may miss one that was seen before.
    const changed = [
      ...audited.filter(({ path }, i) => audits[i]!.hasSeveral !== this.#foundArrays.has(path)),
      ...probed.filter(({ path }, i) => probes[i] && !this.#foundArrays.has(path)),
    ];
    for (const path of new Set(changed.map((column) => column.path)))
      if (!this.#foundArrays.delete(path)) this.#foundArrays.add(path);
    if (changed.length > 0) this.#rebuild(this.table.indices);
    if (isSmall) this.#audited = { epoch, table };
  }

  /** A scan has met an array that the checks missed. */
  markArray(path: string): void {
    this.#metArrays.add(path);
    this.#rebuild(this.table.indices);
  }

  get #scope(): Omit<Scope, 'query'> {
    return { target: this.target, table: this.table, epoch: this.epoch, pageSize: this.pageSize() };
  }

  async #seekExtraValues(): Promise<void> {
    const isFound = await this.#extraValues.seek(this.#scope).catch((error: unknown) => {
      this.#extraValuesSought = undefined;
      throw error;
    });
    if (isFound) this.#rebuild(this.table.indices);
  }

  async #read(): Promise<void> {
    const wantsMapping = this.#wantsMapping || Date.now() - this.#mappingTime > MAPPING_MILLISECONDS;
    this.#wantsMapping = false;
    const [epoch] = await Promise.all([
      this.exists ? this.#readEpoch() : undefined,
      wantsMapping ? this.#readMapping() : this.#checkAlias(),
    ]);
    if (epoch === this.epoch) return;
    // Read after the epoch, the mapping has every field that the epoch's documents added.
    const current = epoch ?? (this.exists ? await this.#readEpoch() : NO_DOCUMENTS);
    if (current !== NO_DOCUMENTS || this.exists) await this.#readMapping();
    if (current.documents > 2 * this.#sample.documents) await this.#sampleHits(current.documents);
    if (current.documents <= AUDIT_LIMIT) this.#metArrays.clear();
    this.epoch = current;
    this.#epochTime = Date.now();
  }

  /** An alias can get another filter while its documents and statistics stay the same. */
  async #checkAlias(): Promise<void> {
    if (this.#aliases === '') return;
    const aliases = describeAliases(await fetchAlias(this.target.cluster, this.target.index), this.target.index);
    if (aliases !== this.#aliases) await this.#readMapping();
  }

  async #readEpoch(): Promise<Epoch> {
    try {
      return await readEpoch(this.target, this.epoch);
    } catch (error) {
      if (error instanceof ClusterError && error.type === 'index_not_found_exception') return NO_DOCUMENTS;
      throw error;
    }
  }

  async #readMapping(): Promise<void> {
    const text = await fetchDefinitions(this.target.cluster, this.target.index);
    this.#mappingTime = Date.now();
    if (text === this.#definitions) return;
    const definitions = parseReply<IndexDefinitions>(text);
    const indices = Object.keys(definitions)
      .sort()
      .map((name) => withDescription(readMapping(name, definitions[name]!), this.description));
    const aliases = describeAliases(definitions, this.target.index);
    const uuids = new Set(indices.map(({ uuid }) => uuid));
    // Another filter shows other documents, and so does an index that was made anew.
    if (aliases !== this.#aliases || !this.table.indices.some(({ uuid }) => uuids.has(uuid))) {
      this.#facts = new Facts();
      this.#extraValues = new ExtraValues();
      this.#foundArrays = new Set();
      this.#metArrays.clear();
      this.#sample = { documents: 0, hitBytes: 1 };
    }
    this.#definitions = text;
    this.#aliases = aliases;
    this.#extraValuesSought = undefined;
    this.#rebuild(indices);
  }

  async #sampleHits(documents: number): Promise<void> {
    const size = Math.min(SAMPLE_SIZE, documents, maxResultWindow(this.table));
    const { bytes, hitsStart } = await fetchPage(this.target, searchRequest(this.target, { query: matchAll, size }));
    this.#sample = { documents, hitBytes: (bytes.length - hitsStart) / size };
  }

  #rebuild(indices: readonly IndexMapping[]): void {
    const order = this.description?.columns?.map(({ name }) => name);
    const known = indices.map((index) => this.#extraValues.addTo(index));
    this.table = buildTable(this.table, known, this.arrays, order);
  }
}

function isKeptOutOfSource({ fields }: Column): boolean {
  return [...fields.values()].some(({ origin }) => origin.kind === 'docValue');
}
