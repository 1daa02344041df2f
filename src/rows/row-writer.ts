import { sqlTypes } from '../sql/types.js';
import { Char } from './ascii.js';
import { BinarySink } from './binary-output.js';
import { type Framing, type HitColumn, UnexpectedArrayError, type ZoneOffsets } from './contract.js';
import { JsonbSink } from './jsonb-text.js';
import type { Output } from './output.js';
import { TextSink } from './text-output.js';
import type { ValueSink, ValueSource } from './values.js';

const NULL_LENGTH = -1;
const IS_SPECIAL = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number('{}",\\ \t\n\r\v\f'.includes(String.fromCharCode(byte))),
);

function needsQuotes(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (IS_SPECIAL[bytes[at]!]) return true;
  return start === end || (end - start === 4 && /null/i.test(bytes.toString('latin1', start, end)));
}

/** Frames values as rows. A DataRow and a tuple of binary COPY differ only in their first bytes. */
export class RowWriter {
  private readonly columns: readonly HitColumn[];
  private readonly sinks: readonly ValueSink[];
  private readonly isDataRow: boolean;

  constructor(
    private readonly out: Output,
    framing: Framing,
    columns: readonly HitColumn[],
    zone?: ZoneOffsets,
  ) {
    this.isDataRow = framing === 'dataRow';
    this.columns = columns.map(({ name, type, isArray, format }) => ({
      name,
      type,
      isArray,
      format: this.isDataRow ? format : 'binary',
    }));
    this.sinks = this.columns.map(({ type, format }) => {
      // A varchar is the same in both formats, and does not depend on the session.
      if (type === 'varchar') return new TextSink(out, type, undefined);
      if (type === 'jsonb' && this.isDataRow) return new JsonbSink(out, format);
      return format === 'text' ? new TextSink(out, type, zone) : new BinarySink(out, type);
    });
  }

  write(sources: readonly ValueSource[]): void {
    const { out, columns, sinks } = this;
    const rowStart = out.advance(this.isDataRow ? 5 : 0);
    out.int16(columns.length);
    for (let i = 0; i < columns.length; i++) {
      const column = columns[i]!;
      const source = sources[i]!;
      const sink = sinks[i]!;
      const start = out.advance(4);
      const isPresent =
        !column.isArray && source.count() === 1 ? source.emit(0, sink) : this.writeAll(column, source, sink);
      if (isPresent) out.view.setInt32(start, out.length - start - 4);
      else {
        out.length = start;
        out.int32(NULL_LENGTH);
      }
    }
    if (!this.isDataRow) return;
    out.bytes[rowStart] = Char.D;
    out.view.setInt32(rowStart + 1, out.length - rowStart - 1);
  }

  private writeAll(column: HitColumn, source: ValueSource, sink: ValueSink): boolean {
    if (column.isArray) {
      return column.format === 'text' ? this.writeTextArray(source, sink) : this.writeBinaryArray(column, source, sink);
    }
    let found = 0;
    for (let i = 0; i < source.count(); i++) {
      if (source.emit(i, sink) && ++found > 1) throw new UnexpectedArrayError(column.name);
    }
    return found > 0;
  }

  private writeBinaryArray({ type }: HitColumn, source: ValueSource, sink: ValueSink): boolean {
    const { out } = this;
    out.int32(1); // dimensions
    out.int32(0); // has no NULL
    out.int32(sqlTypes[type].oid);
    const countAt = out.advance(4);
    out.int32(1); // lower bound
    let found = 0;
    for (let i = 0; i < source.count(); i++) {
      const start = out.advance(4);
      if (source.emit(i, sink)) {
        out.view.setInt32(start, out.length - start - 4);
        found++;
      } else out.length = start;
    }
    out.view.setInt32(countAt, found);
    return found > 0;
  }

  private writeTextArray(source: ValueSource, sink: ValueSink): boolean {
    const { out } = this;
    let found = 0;
    for (let i = 0; i < source.count(); i++) {
      out.byte(found === 0 ? Char.openBrace : Char.comma);
      const start = out.length;
      if (source.emit(i, sink)) {
        this.quoteElement(start);
        found++;
      } else out.length = start - 1;
    }
    out.byte(Char.closeBrace);
    return found > 0;
  }

  private quoteElement(start: number): void {
    const { out } = this;
    if (!needsQuotes(out.bytes, start, out.length)) return;
    const text = out.bytes.toString('latin1', start, out.length);
    out.length = start;
    out.ascii(`"${text.replace(/["\\]/g, '\\$&')}"`);
  }
}
