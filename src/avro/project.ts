// Avro's schema resolution, from bytes in the writer's schema to bytes in the reader's.
import { compileCheck, compileChecks } from './check.js';
import { AvroError, type AvroType, type RecordType } from './contract.js';
import { encodeDefault } from './defaults.js';
import type { AvroInput } from './input.js';
import type { AvroOutput } from './output.js';

export type Project = (input: AvroInput, out: AvroOutput) => void;

export interface Projection {
  /** Throws for a value that one of the conflicts concerns. */
  readonly project: Project;
  /** Why some values cannot be read; empty if all can. */
  readonly conflicts: readonly string[];
  /** The writer's fields that the reader lacks, and the symbols that it reads as its default. */
  readonly dropped: readonly string[];
}

const PROMOTIONS: Partial<Record<AvroType['kind'], readonly AvroType['kind'][]>> = {
  int: ['long', 'float', 'double'],
  long: ['float', 'double'],
  float: ['double'],
  string: ['bytes'],
  bytes: ['string'],
};

function describe(type: AvroType): string {
  const logical = 'logical' in type ? type.logical : undefined;
  if (logical?.name === 'decimal') return `decimal(${logical.precision},${logical.scale})`;
  return logical?.name ?? (type.kind === 'fixed' ? `fixed(${type.size})` : type.kind);
}

/** The same bytes are another value under another unit or scale, and a decimal's are not its text. */
function changesMeaning(writer: AvroType, reader: AvroType): boolean {
  const [from, to] = [writer, reader].map((type) => ('logical' in type ? type.logical : undefined));
  if (!from || !to) return writer.kind !== reader.kind && (from ?? to)?.name === 'decimal';
  return from.name !== to.name || from.scale !== to.scale || (from.precision ?? 0) > (to.precision ?? 0);
}

function shortName(type: AvroType): string {
  return 'name' in type ? type.name.slice(type.name.lastIndexOf('.') + 1) : '';
}

function branchFor(writer: AvroType, branches: readonly AvroType[]): AvroType | undefined {
  const alike = branches.filter(({ kind }) => kind === writer.kind);
  if (alike.length === 1) return alike[0];
  return (
    alike.find((branch) => 'name' in branch && 'name' in writer && branch.name === writer.name) ??
    alike.find((branch) => shortName(branch) === shortName(writer)) ??
    branches.find(({ kind }) => PROMOTIONS[writer.kind]?.includes(kind))
  );
}

/** A type may be renamed, unless only its name tells it from another branch of its union. */
function losesName(branch: AvroType, branches: readonly AvroType[], reader: AvroType): boolean {
  if (!branches.some((other) => other !== branch && other.kind === branch.kind)) return false;
  return !(reader.kind === 'union' ? reader.branches : [reader]).some((type) => shortName(type) === shortName(branch));
}

function copying(type: AvroType): Project {
  const check = compileCheck(type);
  return (input, out) => {
    const start = input.at;
    check(input);
    out.range(input.bytes, start, input.at);
  };
}

class Resolver {
  readonly conflicts: string[] = [];
  readonly dropped: string[] = [];
  private readonly records = new Map<RecordType, Map<RecordType, Project>>();

  resolve(writer: AvroType, reader: AvroType, path: string): Project {
    if (writer.kind === 'union') {
      const branches = writer.branches.map((branch) =>
        losesName(branch, writer.branches, reader)
          ? this.conflict(`${path || 'the value'} can no longer be ${shortName(branch)}`)
          : this.resolve(branch, reader, path),
      );
      return (input, out) => branches[input.choice(branches.length)]!(input, out);
    }
    if (reader.kind === 'union') {
      const branch = branchFor(writer, reader.branches);
      if (!branch) return this.conflict(`${path || 'the value'} can no longer be ${describe(writer)}`);
      const index = reader.branches.indexOf(branch);
      const project = this.resolve(writer, branch, path);
      return (input, out) => {
        out.integer(index);
        project(input, out);
      };
    }
    return (
      (changesMeaning(writer, reader) ? undefined : this.resolvePlain(writer, reader, path)) ??
      this.conflict(`${path || 'the value'} is ${describe(writer)}, which cannot be read as ${describe(reader)}`)
    );
  }

  private conflict(problem: string): Project {
    this.conflicts.push(problem);
    return () => {
      throw new AvroError(problem);
    };
  }

  private resolvePlain(writer: AvroType, reader: AvroType, path: string): Project | undefined {
    if (writer.kind === 'record' && reader.kind === 'record') return this.record(writer, reader, path);
    if (writer.kind === 'array' && reader.kind === 'array')
      return repeating(this.resolve(writer.items, reader.items, path), false);
    if (writer.kind === 'map' && reader.kind === 'map')
      return repeating(this.resolve(writer.values, reader.values, path), true);
    if (writer.kind === 'fixed' && reader.kind === 'fixed' && writer.size !== reader.size) return undefined;
    if (writer.kind === 'enum' && reader.kind === 'enum') {
      const symbols = writer.symbols.map((symbol): Project => {
        const index = reader.symbols.indexOf(reader.symbols.includes(symbol) ? symbol : (reader.default ?? symbol));
        if (index >= 0 && reader.symbols[index] !== symbol) this.dropped.push(`the symbol ${symbol} of ${path}`);
        return index < 0 ? this.conflict(`${path} can no longer be ${symbol}`) : (_, out) => out.integer(index);
      });
      return (input, out) => symbols[input.choice(symbols.length)]!(input, out);
    }
    if (writer.kind === reader.kind) return copying(writer);
    if (!PROMOTIONS[writer.kind]?.includes(reader.kind)) return undefined;
    const { kind } = reader;
    if (kind !== 'float' && kind !== 'double') return copying(kind === 'string' ? reader : writer);
    if (writer.kind === 'float') return (input, out) => out.double(input.float());
    return (input, out) => out[kind](Number(input.integer()));
  }

  private record(writer: RecordType, reader: RecordType, path: string): Project {
    const known = this.records.get(writer) ?? new Map<RecordType, Project>();
    this.records.set(writer, known);
    if (known.has(reader)) return known.get(reader)!;
    const steps: Project[] = [];
    const project: Project = (input, out) => {
      input.enterRecord();
      for (let i = 0; i < steps.length; i++) steps[i]!(input, out);
      input.leaveRecord();
    };
    known.set(reader, project);

    const pathOf = (name: string): string => (path ? `${path}.${name}` : `field ${name}`);
    const positions = new Map(writer.fields.map(({ name }, index) => [name, index]));
    const sources = reader.fields.map(({ name, aliases }) =>
      [name, ...aliases].map((known) => positions.get(known)).find((index) => index !== undefined),
    );
    const fields = reader.fields.map((field, i): Project => {
      const source = sources[i];
      if (source !== undefined) return this.resolve(writer.fields[source]!.type, field.type, pathOf(field.name));
      const bytes = encodeDefault(field);
      if (!bytes) return this.conflict(`${pathOf(field.name)} is missing and has no default`);
      return (_, out) => out.range(bytes, 0, bytes.length);
    });
    const kept = new Set(sources);
    for (const [name, index] of positions) if (!kept.has(index)) this.dropped.push(pathOf(name));
    steps.push(...arrange(writer, fields, sources));
    return project;
  }
}

/** Orders the work on a record. `sources` has the writer's position of each of the reader's `fields`. */
function arrange(writer: RecordType, fields: readonly Project[], sources: readonly (number | undefined)[]): Project[] {
  const types = writer.fields.map((field) => field.type);
  const steps: Project[] = [];
  let next = 0;
  for (const [i, source] of sources.entries()) {
    if (source !== undefined) {
      if (source < next) return [reordering(types.map(compileCheck), fields, sources)];
      if (source > next) steps.push(compileChecks(types.slice(next, source)));
      next = source + 1;
    }
    steps.push(fields[i]!);
  }
  return [...steps, compileChecks(types.slice(next))];
}

function reordering(
  skips: readonly Project[],
  fields: readonly Project[],
  sources: readonly (number | undefined)[],
): Project {
  return (input, out) => {
    const starts = skips.map((skip) => {
      const start = input.at;
      skip(input, out);
      return start;
    });
    const end = input.at;
    fields.forEach((field, i) => {
      const source = sources[i];
      if (source !== undefined) input.rewind(starts[source]!, starts[source + 1] ?? end);
      field(input, out);
    });
    input.at = end;
  };
}

function repeating(item: Project, hasKeys: boolean): Project {
  const key = copying({ kind: 'string' });
  return (input, out) => {
    for (let count = input.items(); count > 0; count = input.items()) {
      out.integer(count);
      for (let i = 0; i < count; i++) {
        if (hasKeys) key(input, out);
        item(input, out);
      }
    }
    out.byte(0);
  };
}

export function compileProjection(writer: AvroType, reader: AvroType): Projection {
  const resolver = new Resolver();
  return { project: resolver.resolve(writer, reader, ''), conflicts: resolver.conflicts, dropped: resolver.dropped };
}
