import { createHash } from 'node:crypto';
import { keyOf, TEMPORARY_SCHEMA } from '../sql/names.js';
import { OUTLINE, type EngineJob, type TableDefinition } from './contract.js';
import type { PlacedTable, TableChanges } from './messages.js';

/** Above any OID that a worker assigns by itself, and below 2^31, since some clients read an OID as an int4. */
const FIRST_OID = 2 ** 24;
/** A table, its array type and its row type take consecutive OIDs. */
const OIDS_PER_BLOCK = 4;
const BLOCKS = (2 ** 31 - FIRST_OID) / OIDS_PER_BLOCK;

/** Gives a name the same OID in every worker and, unless two hashes collide, in every process. */
export class OidRegistry {
  readonly #oids = new Map<string, number>();
  readonly #taken = new Set<number>();

  /** A schema's own OID is that of the empty name. */
  oidOf(schema: string, name = ''): number {
    const key = keyOf({ schema, name });
    let oid = this.#oids.get(key);
    if (oid !== undefined) return oid;
    let block = createHash('sha256').update(key).digest().readUIntBE(0, 6);
    do oid = FIRST_OID + (block++ % BLOCKS) * OIDS_PER_BLOCK;
    while (this.#taken.has(oid));
    this.#oids.set(key, oid);
    this.#taken.add(oid);
    return oid;
  }
}

interface Entry {
  readonly oid: number;
  /** Absent if it is not known whether the worker has the table. */
  readonly version?: string;
  readonly rowEstimate?: number;
  readonly hasComment: boolean;
  readonly isView: boolean;
  readonly isTemporary: boolean;
}

function serves(entry: Entry | undefined, wanted: TableDefinition | undefined, isOfRealm: boolean): boolean {
  if (entry?.version === undefined) return false;
  if (entry.version === wanted?.version) return true;
  return wanted?.version === OUTLINE && isOfRealm && !entry.isView && !(wanted.comment === '' && entry.hasComment);
}

/** The placeholder tables that one worker has, so that only changes are sent to it. */
export class TableLedger {
  readonly #entries = new Map<string, Entry>();
  readonly #views = new Map<string, Entry>();
  /** Whose tables they are. Null if a failed change may have left some of an earlier realm's. */
  #realm: string | undefined | null;

  constructor(private readonly oids: OidRegistry) {}

  get size(): number {
    return this.#entries.size;
  }

  isOfRealm({ context }: EngineJob): boolean {
    return context.realm === this.#realm;
  }

  /** How many tables the job would have created, or dropped for being another realm's. */
  countChanges(job: EngineJob): number {
    const present = job.tables.filter((table) =>
      serves(this.#entries.get(keyOf(table)), table, this.isOfRealm(job)),
    ).length;
    return job.tables.length - present + (this.isOfRealm(job) ? 0 : this.size - present);
  }

  /** Returns the changes that the job needs, if any, with a way to take note that they may not all have been made. */
  update(job: EngineJob): { changes: TableChanges; markUncertain: () => void } | undefined {
    const wanted = new Map(job.tables.map((table) => [keyOf(table), table]));
    const isNewRealm = !this.isOfRealm(job);
    this.#realm = job.context.realm;
    const touched = this.#outdated(job, wanted, isNewRealm);
    const drop = Array.from(touched.values(), ({ oid }) => oid);
    for (const key of touched.keys()) {
      this.#entries.delete(key);
      this.#views.delete(key);
    }

    const create: PlacedTable[] = [];
    const estimates: TableChanges['estimates'][number][] = [];
    for (const [key, { schema, name, version, comment, rowEstimate, columns, view }] of wanted) {
      const known = this.#entries.get(key);
      if (known && (version === OUTLINE || known.rowEstimate === rowEstimate)) continue;
      const oid = this.oids.oidOf(schema, name);
      if (known) {
        estimates.push({ oid, rowEstimate });
      } else {
        // Callers' objects may hold more than a definition, and not all of that can cross threads.
        const plain = columns.map(({ name, type, isArray, comment }) => ({ name, type, isArray, comment }));
        const schemaOid = this.oids.oidOf(schema);
        create.push({ schema, name, version, comment, rowEstimate, columns: plain, view, oid, schemaOid });
      }
      const entry = {
        oid,
        version,
        rowEstimate,
        hasComment: Boolean(comment),
        isView: view !== undefined,
        isTemporary: schema === TEMPORARY_SCHEMA,
      };
      touched.set(key, entry);
      this.#keep(key, entry);
    }

    if (touched.size === 0 && !isNewRealm) return undefined;
    const markUncertain = (): void => {
      touched.forEach((entry, key) => this.#keep(key, { ...entry, version: undefined }));
      if (isNewRealm) this.#realm = null;
    };
    return { changes: { isNewRealm, drop, create, estimates }, markUncertain };
  }

  #keep(key: string, entry: Entry): void {
    this.#entries.set(key, entry);
    if (entry.isView) this.#views.set(key, entry);
  }

  #outdated(job: EngineJob, wanted: ReadonlyMap<string, TableDefinition>, isNewRealm: boolean): Map<string, Entry> {
    // A temporary view may be another session's.
    const temporary = [...this.#views].flatMap(([key, { isTemporary }]) => (isTemporary ? [key] : []));
    const absent = job.absentTables?.map(keyOf) ?? [];
    const doubtful =
      job.isWholeCatalog || isNewRealm ? this.#entries.keys() : [...wanted.keys(), ...absent, ...temporary];
    const outdated = new Map<string, Entry>();
    for (const key of doubtful) {
      const entry = this.#entries.get(key);
      if (entry && !serves(entry, wanted.get(key), !isNewRealm)) outdated.set(key, entry);
    }
    // Views are quick to make, so all go that could depend on what is dropped.
    const isLastingDropped = [...outdated.values()].some(({ isTemporary }) => !isTemporary);
    for (const [key, entry] of outdated.size > 0 ? this.#views : [])
      if (isLastingDropped || entry.isTemporary) outdated.set(key, entry);
    return outdated;
  }
}
