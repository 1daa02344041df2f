// How a scan sees the schema of a file.
import type { AvroField, AvroType } from '../avro/contract.js';

interface Changes {
  name?(this: void, name: string): string;
  /** For a type without parts. */
  scalar?(this: void, type: AvroType): AvroType;
}

function changed(type: AvroType, changes: Changes, records = new Map<AvroType, AvroType>()): AvroType {
  const inner = (part: AvroType): AvroType => changed(part, changes, records);
  switch (type.kind) {
    case 'array':
      return { ...type, items: inner(type.items) };
    case 'map':
      return { ...type, values: inner(type.values) };
    case 'union':
      return { ...type, branches: type.branches.map(inner) };
    case 'record': {
      if (records.has(type)) return records.get(type)!;
      const fields: AvroField[] = [];
      records.set(type, { ...type, fields });
      for (const field of type.fields)
        fields.push({ ...field, name: changes.name?.(field.name) ?? field.name, type: inner(field.type) });
      return records.get(type)!;
    }
    default:
      return changes.scalar?.(type) ?? type;
  }
}

/** The metastore forgets the case of columns' names, while the files that Spark writes keep it. */
export function inLowerCase(type: AvroType): AvroType {
  return changed(type, { name: (name) => name.toLowerCase() });
}

/** The text of a column that nobody wants need not be checked. */
export function unchecked(type: AvroType): AvroType {
  return changed(type, { scalar: (scalar) => (scalar.kind === 'string' ? { kind: 'bytes' } : scalar) });
}
