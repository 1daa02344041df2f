// schema.compatibility: which schema a topic's files get. Its history is stored, so that all writers agree on it.
import { compileProjection, type Project, type Projection } from '../../avro/project.js';
import { layoutOf } from '../../avro/schema.js';
import { offer } from '../../hdfs/files.js';
import { BadRecord } from '../contract.js';
import { recordSchema, type RecordSchema } from '../convert/converter.js';
import type { SinkSettings } from '../settings.js';
import { documentText, numberedPath, readDocument } from './documents.js';
import type { TopicStore } from './topic-store.js';
import { Turns } from './turns.js';

interface StoredSchema {
  readonly schema: string;
  readonly version?: number;
  /** Milliseconds since 1970, and higher than that of the schema before. */
  readonly adopted: number;
}

export interface TableSchema extends RecordSchema {
  readonly adopted: number;
}

/** How records of one schema get into files. Without `project` their bytes are copied. */
export interface Plan {
  readonly schema: RecordSchema;
  readonly project?: Project;
}

function isStoredSchema({ schema, adopted }: Record<string, unknown>): boolean {
  return typeof schema === 'string' && typeof adopted === 'number';
}

export class TableSchemas {
  private readonly history: TableSchema[] = [];
  private plans = new WeakMap<RecordSchema, Plan | BadRecord>();
  private readonly turns = new Turns(1);
  private readonly directory: string;

  constructor(
    private readonly store: TopicStore,
    private readonly mode: SinkSettings['schema.compatibility'],
    private readonly warn: (message: string) => void,
  ) {
    this.directory = `${store.stateDirectory}/schemas`;
  }

  get current(): TableSchema | undefined {
    return this.history.at(-1);
  }

  /** Undefined until `admit` has seen the schema. */
  planFor(schema: RecordSchema): Plan | BadRecord | undefined {
    return this.plans.get(schema);
  }

  refresh(): Promise<void> {
    return this.turns.take(() => this.readNew());
  }

  admit(schema: RecordSchema): Promise<void> {
    return this.turns.take(async () => {
      while (!this.plans.has(schema)) {
        await this.readNew();
        const plan = this.mode === 'none' ? { schema } : this.judge(schema);
        if (plan !== 'adopt') this.plans.set(schema, plan);
        else {
          const adopted = Math.max(Date.now(), (this.current?.adopted ?? 0) + 1);
          const stored: StoredSchema = { schema: schema.text, version: schema.version, adopted };
          await offer(this.store.files, numberedPath(this.directory, this.history.length + 1), documentText(stored));
        }
      }
    });
  }

  private async readNew(): Promise<void> {
    while (this.mode !== 'none') {
      const path = numberedPath(this.directory, this.history.length + 1);
      const stored = await readDocument<StoredSchema>(this.store.files, path, isStoredSchema);
      if (!stored) return;
      this.history.push({ ...recordSchema(stored.schema, stored.version), adopted: stored.adopted });
      this.plans = new WeakMap();
    }
  }

  private judge(schema: RecordSchema): Plan | BadRecord | 'adopt' {
    const { current } = this;
    if (!current) return 'adopt';
    const layout = layoutOf(schema.type);
    const isSame = layout === layoutOf(current.type);
    const projection = compileProjection(schema.type, current.type);
    // Positive if the mode prefers this schema to the table's; 0 if the versions do not tell.
    const rank = (schema.version! - current.version!) * (this.mode === 'forward' ? -1 : 1) || 0;
    const isNew = !isSame && !this.history.some((old) => layoutOf(old.type) === layout);
    const fits = projection.conflicts.length === 0;
    const addsFields = projection.dropped.length > 0 && this.mode !== 'forward';
    if (rank > 0 || (rank === 0 && isNew && (!fits || addsFields))) {
      // The table's schema must read the files of every schema before it.
      const [conflict] = this.history.flatMap((old) => compileProjection(old.type, schema.type).conflicts);
      if (conflict === undefined) return 'adopt';
      if (!isSame) return this.refusal(`it cannot read the records stored so far, where ${conflict}`);
    }
    if (isSame) return { schema: current };
    return fits ? this.projecting(current, projection) : this.refusal(projection.conflicts[0]!);
  }

  private projecting(schema: RecordSchema, { project, dropped }: Projection): Plan {
    if (dropped.length > 0)
      this.warn(`Some records of ${this.store.topic} lose ${dropped.join(', ')}, which the table's schema lacks.`);
    return { schema, project };
  }

  private refusal(problem: string): BadRecord {
    const mode = this.mode.toUpperCase();
    return new BadRecord(`The record's schema breaks schema.compatibility=${mode}: ${problem}.`, 'TASK_PUT');
  }
}
