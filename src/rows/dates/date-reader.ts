import { SqlError, SqlState } from '../../sql/error.js';
import type { FieldSpec } from '../contract.js';
import type { ValueSink } from '../values.js';
import { isTimestampInRange } from './calendar.js';
import { parseEpoch } from './epoch.js';
import { parseCommonIso } from './iso.js';

/** Reads the values of a date field by its mapping's format. */
export class DateReader {
  private readonly instant = { seconds: 0.5, nanos: 0.5 };

  constructor(private readonly field: FieldSpec) {}

  emit(bytes: Buffer, start: number, end: number, sink: ValueSink): boolean {
    const { instant, field } = this;
    const isParsed =
      (field.format === undefined && parseCommonIso(bytes, start, end, instant)) ||
      ((field.format === 'epoch_millis' || (field.format === undefined && end - start > 10)) &&
        parseEpoch(3, bytes, start, end, instant));
    if (!isParsed || !isTimestampInRange(instant.seconds)) {
      throw new SqlError(SqlState.featureNotSupported, `cannot read a date of field "${field.path}"`);
    }
    sink.timestamp(
      instant.seconds,
      field.type === 'date' ? ((instant.nanos / 1e6) | 0) * 1000 : (instant.nanos / 1000) | 0,
    );
    return true;
  }
}
