// Blocks of Avro records to tuples of binary COPY, with only the wanted fields decoded.
import { compileChecks } from '../avro/check.js';
import { AvroError, type AvroField, type AvroType, type Block, type RecordType } from '../avro/contract.js';
import { AvroInput } from '../avro/input.js';
import { AvroOutput, copyBytes } from '../avro/output.js';
import { compileProjection, type Project } from '../avro/project.js';
import { layoutOf } from '../avro/schema.js';
import { Output } from '../rows/output.js';
import { compileField, type Step } from './fields.js';
import { inLowerCase, unchecked } from './file-schemas.js';

/** A field of the table's schema, or the position of a partition key. */
export type Source = AvroField | number;

const FIRST_CHUNK_BYTES = 1;
const CHUNK_BYTES = 1 << 18;

interface Program {
  /** Rewrites a record as its wanted fields, where a file does not have them as the table does. */
  readonly project?: Project;
  readonly steps: readonly Step[];
}

export class TupleEncoder {
  /** The current partition's keys, as fields. */
  keys: readonly Buffer[] = [];
  private readonly out = new Output();
  private readonly input = new AvroInput();
  private readonly projectedInput = new AvroInput();
  private readonly projected = new AvroOutput();
  private readonly programs = new WeakMap<AvroType, Program>();
  private readonly wanted: RecordType;
  /** Starts small, so that the first rows need not wait for many small files. */
  private chunkBytes = FIRST_CHUNK_BYTES;

  constructor(
    private readonly sources: readonly Source[],
    private readonly foldsCase = false,
  ) {
    this.wanted = { kind: 'record', name: 'wanted', fields: sources.filter((source) => typeof source !== 'number') };
  }

  /** Yields the chunks that fill up. */
  *encode({ schema, count, data }: Block): Generator<Buffer> {
    if (!this.programs.has(schema))
      this.programs.set(schema, this.compile(this.foldsCase ? inLowerCase(schema) : schema));
    const program = this.programs.get(schema)!;
    const input = this.input.load(data);
    input.countItems(count);
    for (let left = count; left > 0;) {
      left = this.encodeSome(program, left);
      if (this.out.length >= this.chunkBytes) yield this.take();
    }
    if (this.wanted.fields.length > 0 && input.at < input.end)
      throw new AvroError('a block is longer than its records');
  }

  /** The tuples that were not yet handed over. */
  take(): Buffer {
    this.chunkBytes = Math.min(CHUNK_BYTES, 4 * Math.max(this.chunkBytes, this.out.length));
    return this.out.collect(() => {});
  }

  /** Returns how many records are left. */
  private encodeSome({ project, steps }: Program, count: number): number {
    const { out, input, projected, projectedInput, sources } = this;
    for (; count > 0 && out.length < CHUNK_BYTES; count--) {
      let record = input;
      if (project) {
        projected.length = 0;
        project(input, projected);
        record = projectedInput.load(projected.bytes, 0, projected.length);
      }
      out.int16(sources.length);
      for (let i = 0; i < steps.length; i++) steps[i]!(record);
    }
    return count;
  }

  private compile(writer: AvroType): Program {
    if (writer.kind !== 'record') throw new AvroError('its values are not records');
    const steps = this.stepsOver(this.wanted.fields.length > 0 ? writer.fields : []);
    if (steps) return { steps };
    return { project: compileProjection(writer, this.wanted).project, steps: this.stepsOver(this.wanted.fields)! };
  }

  /** Undefined unless the wanted fields are among these, alike and in order. */
  private stepsOver(fields: readonly AvroField[]): Step[] | undefined {
    const steps: Step[] = [];
    const skip = (skipped: readonly AvroField[]): void => {
      if (skipped.length > 0) steps.push(compileChecks(skipped.map(({ type }) => unchecked(type))));
    };
    let next = 0;
    for (const source of this.sources) {
      if (typeof source === 'number') {
        steps.push(() => this.writeKey(source));
        continue;
      }
      const position = fields.findIndex(({ name }, i) => i >= next && name === source.name);
      if (position < 0 || layoutOf(fields[position]!.type) !== layoutOf(source.type)) return undefined;
      skip(fields.slice(next, position));
      steps.push(compileField(source.type, this.out));
      next = position + 1;
    }
    skip(fields.slice(next));
    return steps;
  }

  private writeKey(position: number): void {
    const field = this.keys[position]!;
    const at = this.out.advance(field.length);
    copyBytes(field, 0, field.length, this.out.bytes, at);
  }
}
