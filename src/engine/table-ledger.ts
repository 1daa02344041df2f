import { createHash } from 'node:crypto';
import type { EngineJob } from './contract.js';
import type { PlacedTable, TableChanges } from './messages.js';

/** Above any OID that a worker assigns by itself, and below 2^31, since some clients read an OID as an int4. */
const FIRST_OID = 2 ** 24;
/** A table, its array type and its row type take consecutive OIDs. */
const OIDS_PER_BLOCK = 4;
const BLOCKS = (2 ** 31 - FIRST_OID) / OIDS_PER_BLOCK;

function keyOf(schema: string, name: string): string {
  return `${schema}\0${name}`;
}

/** Gives a name the same OID in every worker and, unless two hashes collide, in every process. */
export class OidRegistry {
  readonly #oids = new Map<string, number>();
  readonly #taken = new Set<number>();

  /** A schema's own OID is that of the empty name. */
  oidOf(schema: string, name = ''): number {
    const key = keyOf(schema, name);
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
}

/** The placeholder tables that one worker has, so that only changes are sent to it. */
export class TableLedger {
  readonly #entries = new Map<string, Entry>();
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
    const present = job.tables.filter(
      ({ schema, name, version }) => this.#entries.get(keyOf(schema, name))?.version === version,
    ).length;
    return job.tables.length - present + (this.isOfRealm(job) ? 0 : this.size - present);
  }

  /** Returns the changes that the job needs, if any, with a way to take note that they may not all have been made. */
  update(job: EngineJob): { changes: TableChanges; markUncertain: () => void } | undefined {
    const wanted = new Map(job.tables.map((table) => [keyOf(table.schema, table.name), table]));
    const touched = new Map<string, number>();
    const drop: number[] = [];
    const create: PlacedTable[] = [];
    const estimates: TableChanges['estimates'][number][] = [];

    const absent = job.absentTables?.map(({ schema, name }) => keyOf(schema, name)) ?? [];
    const isNewRealm = !this.isOfRealm(job);
    this.#realm = job.context.realm;
    for (const key of job.isWholeCatalog || isNewRealm ? this.#entries.keys() : absent) {
      const entry = this.#entries.get(key);
      if (!entry || wanted.has(key)) continue;
      drop.push(entry.oid);
      touched.set(key, entry.oid);
      this.#entries.delete(key);
    }
    for (const [key, table] of wanted) {
      const { schema, name, version, comment, rowEstimate, columns } = table;
      const entry = this.#entries.get(key);
      if (entry?.version === version && entry.rowEstimate === rowEstimate) continue;
      const oid = this.oids.oidOf(schema, name);
      if (entry?.version === version) {
        estimates.push({ oid, rowEstimate });
      } else {
        if (entry) drop.push(oid);
        // Callers' objects may hold more than a definition, and not all of that can cross threads.
        const plain = columns.map(({ name, type, isArray, comment }) => ({ name, type, isArray, comment }));
        const schemaOid = this.oids.oidOf(schema);
        create.push({ schema, name, version, comment, rowEstimate, columns: plain, oid, schemaOid });
      }
      touched.set(key, oid);
      this.#entries.set(key, { oid, version, rowEstimate });
    }

    if (touched.size === 0 && !isNewRealm) return undefined;
    const markUncertain = (): void => {
      touched.forEach((oid, key) => this.#entries.set(key, { oid }));
      if (isNewRealm) this.#realm = null;
    };
    return { changes: { isNewRealm, drop, create, estimates }, markUncertain };
  }
}
