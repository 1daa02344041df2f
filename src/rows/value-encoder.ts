import { SqlError, SqlState } from '../sql/error.js';
import type { ColumnType, SqlType } from '../sql/types.js';
import { isTimestampInRange } from './dates/calendar.js';
import { decodeBase64 } from './field-reader.js';
import { parseAddress } from './ip-address.js';
import { splitExponential } from './numbers.js';
import { output } from './output.js';
import { RowWriter } from './row-writer.js';
import type { ValueSink, ValueSource } from './values.js';

/** A timestamptz is milliseconds since 1970. Integers and numerics may be decimal strings, and bytea is base64. */
export type Value = null | string | number | bigint | boolean;

const INTEGER_BITS = { int2: 16, int4: 32, int8: 64 } as const;

/** Returns a function from rows of values to tuples of binary COPY, in a buffer that owns its memory. */
export function createValueEncoder(columns: readonly ColumnType[]): (rows: readonly (readonly Value[])[]) => Buffer {
  const writer = new RowWriter(
    output,
    'copy',
    columns.map((column) => ({ ...column, name: '', format: 'binary' })),
  );
  const cells = columns.map(({ type }) => new Cell(type));
  return (rows) =>
    output.collect(() => {
      for (const row of rows) {
        for (let i = 0; i < cells.length; i++) cells[i]!.value = row[i] ?? null;
        writer.write(cells);
      }
    });
}

class Cell implements ValueSource {
  value: Value = null;

  constructor(private readonly type: SqlType) {}

  count(): number {
    return this.value === null ? 0 : 1;
  }

  emit(_index: number, sink: ValueSink): boolean {
    const { type, value } = this;
    switch (type) {
      case 'int2':
      case 'int4':
      case 'int8':
        this.emitInteger(INTEGER_BITS[type], sink);
        break;
      case 'numeric': {
        const text = typeof value === 'number' ? plainNotation(value) : String(value);
        sink.string(/^-?\d+(?:\.\d+)?$/.test(text) ? text : this.refuse());
        break;
      }
      case 'float8':
        sink.float(Number(value));
        break;
      case 'bool':
        sink.boolean(value === 'true' || Number(value) === 1);
        break;
      case 'timestamptz': {
        const seconds = Math.floor(Number(value) / 1000);
        if (!isTimestampInRange(seconds)) throw new SqlError(SqlState.datetimeFieldOverflow, 'timestamp out of range');
        sink.timestamp(seconds, Math.min(Math.round((Number(value) - seconds * 1000) * 1000), 999_999));
        break;
      }
      case 'inet': {
        const bytes = Buffer.from(String(value));
        sink.inet(parseAddress(bytes, 0, bytes.length) ?? this.refuse());
        break;
      }
      case 'bytea':
        sink.bytea(decodeBase64(String(value)) ?? this.refuse());
        break;
      case 'varchar':
      case 'jsonb':
        sink.string(String(value));
        break;
      // No field of an index has these types.
      case 'date':
      case 'float4':
      case 'timestamp':
        this.refuse();
    }
    return true;
  }

  private emitInteger(bits: number, sink: ValueSink): void {
    const { value } = this;
    if (typeof value === 'number' && Number.isSafeInteger(value) && Math.abs(value) < 2 ** (bits - 1)) {
      return sink.integer(value);
    }
    const isWhole = typeof value === 'number' ? Number.isInteger(value) : /^-?\d+$/.test(String(value));
    const integer = isWhole ? BigInt(value!) : this.refuse();
    sink.bigint(BigInt.asIntN(bits, integer) === integer ? integer : this.refuse());
  }

  private refuse(): never {
    throw new SqlError(SqlState.dataException, `the cluster returned "${this.value}" for a value of type ${this.type}`);
  }
}

function plainNotation(value: number): string {
  if (Number.isInteger(value)) return String(BigInt(value));
  if (!(Math.abs(value) < 1e-6)) return String(value);
  const { digits, exponent } = splitExponential(Math.abs(value).toExponential());
  return `${value < 0 ? '-' : ''}0.${'0'.repeat(-exponent - 1)}${digits}`;
}
