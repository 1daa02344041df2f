// How Hive's AvroSerDe sees Avro's types.
import { AvroError, type AvroType, type RecordType } from '../avro/contract.js';
import type { HiveColumn } from './records.js';

const MAX_PRECISION = 38;
/** A named type is spelt out at each use, so a short schema can double with every level. */
const MAX_TYPE_LENGTH = 1 << 18;

/** Logical types that Hive does not know read as the types beneath them. */
export function scalarTypeOf(type: AvroType): string | undefined {
  const logical = 'logical' in type ? type.logical : undefined;
  switch (type.kind) {
    case 'null':
      return 'void';
    case 'int':
      return logical?.name === 'date' ? 'date' : 'int';
    case 'long':
      return logical?.name === 'timestamp-millis' ? 'timestamp' : 'bigint';
    case 'bytes':
      return logical?.name === 'decimal'
        ? `decimal(${logical.precision ?? MAX_PRECISION},${logical.scale ?? 0})`
        : 'binary';
    case 'fixed':
      return 'binary';
    case 'enum':
      return 'string';
    case 'boolean':
    case 'float':
    case 'double':
    case 'string':
      return type.kind;
    default:
      return undefined;
  }
}

/** A type's branches other than null. Most have one, themselves. */
export function branchesOf(type: AvroType): readonly AvroType[] {
  return (type.kind === 'union' ? type.branches : [type]).filter((branch) => branch.kind !== 'null');
}

function hiveTypeOf(type: AvroType, enclosing: readonly AvroType[]): string {
  const inner = (part: AvroType): string => hiveTypeOf(part, enclosing);
  switch (type.kind) {
    case 'array':
      return `array<${inner(type.items)}>`;
    case 'map':
      return `map<string,${inner(type.values)}>`;
    case 'record':
      return `struct<${hiveColumnsOf(type, enclosing)
        .map((field) => `${field.name}:${field.type}`)
        .join(',')}>`;
    case 'union': {
      const branches = branchesOf(type).map(inner);
      return branches.length > 1 ? `uniontype<${branches.join(',')}>` : (branches[0] ?? 'void');
    }
    default:
      if (type.kind === 'bytes' && type.logical?.name === 'decimal' && (type.logical.precision ?? 0) > MAX_PRECISION)
        throw new AvroError(`Hive's decimals have at most ${MAX_PRECISION} digits, not ${type.logical.precision}`);
      return scalarTypeOf(type)!;
  }
}

/** Throws AvroError for a schema that Hive cannot show. */
export function hiveColumnsOf(record: RecordType, enclosing: readonly AvroType[] = []): HiveColumn[] {
  if (enclosing.includes(record)) throw new AvroError(`the record ${record.name} contains itself`);
  const names = new Set<string>();
  let length = 0;
  return record.fields.map((field) => {
    const name = field.name.toLowerCase();
    if (names.has(name)) throw new AvroError(`the record ${record.name} has two fields that Hive would call ${name}`);
    names.add(name);
    const type = hiveTypeOf(field.type, [...enclosing, record]);
    length += type.length;
    if (length > MAX_TYPE_LENGTH)
      throw new AvroError(`the record ${record.name} is too large when its types are spelt out`);
    return { name, type };
  });
}
