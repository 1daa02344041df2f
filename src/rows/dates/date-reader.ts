import { SqlError, SqlState } from '../../sql/error.js';
import type { FieldSpec } from '../contract.js';
import type { ValueSink } from '../values.js';
import { type Instant, isTimestampInRange } from './calendar.js';
import { alternativesOf, type DateFormat, dateFormat } from './date-format.js';
import { parseCommonIso } from './iso.js';
import { isEnglish, languageTag } from './locale.js';
import { UnsupportedDateError } from './parsed-date.js';

const DEFAULT_FORMAT = 'strict_date_optional_time||epoch_millis';
const TAKES_COMMON_ISO = /^(?:(?:strict_)?date_optional_time(?:_nanos)?|iso8601)$/;
/** date_nanos counts from 1970 in a long. */
const MAX_NANOS = 2 ** 63;

/** Reads the values of a date field by its mapping's format. */
export class DateReader {
  private readonly instant: Instant = { seconds: NaN, nanos: NaN };
  private readonly alternatives: readonly string[];
  private readonly formats: readonly DateFormat[];
  private readonly takesCommonIso: boolean;
  private readonly keepsNanos: boolean;

  constructor(private readonly field: FieldSpec) {
    this.alternatives = alternativesOf(field.format ?? DEFAULT_FORMAT);
    const rules = field.isJoda ? 'joda' : 'strict';
    this.formats = this.alternatives.map((alternative) => dateFormat(alternative, field.locale, rules));
    this.takesCommonIso = TAKES_COMMON_ISO.test(this.alternatives[0]!);
    this.keepsNanos = field.type === 'date_nanos';
  }

  /** Returns false for a value that the cluster does not index. */
  emit(bytes: Buffer, start: number, end: number, sink: ValueSink): boolean {
    const { instant } = this;
    if (!(this.takesCommonIso && parseCommonIso(bytes, start, end, instant)) && !this.parse(bytes, start, end))
      return false;
    const { seconds, nanos } = instant;
    if (this.keepsNanos && (seconds < 0 || seconds * 1e9 + nanos > MAX_NANOS)) return false;
    if (!isTimestampInRange(seconds)) {
      throw new SqlError(SqlState.datetimeFieldOverflow, `timestamp out of range in field "${this.field.path}"`, {
        detail: `${this.describe(bytes, start, end)} It lies around the year ${Math.round(1970 + seconds / 31_556_952)}.`,
      });
    }
    sink.timestamp(seconds, this.keepsNanos ? (nanos / 1000) | 0 : ((nanos / 1e6) | 0) * 1000);
    return true;
  }

  private parse(bytes: Buffer, start: number, end: number): boolean {
    try {
      for (const format of this.formats) {
        const outcome = format(bytes, start, end, this.instant);
        if (outcome !== 'mismatch') return outcome === 'read';
      }
      return !this.field.ignoreMalformed && this.parseLeniently(bytes, start, end);
    } catch (error) {
      if (!(error instanceof UnsupportedDateError)) throw error;
      const { path, format } = this.field;
      throw new SqlError(SqlState.featureNotSupported, `cannot read field "${path}" by its date format "${format}"`, {
        detail: `${this.describe(bytes, start, end)} ${error.message}`,
        hint: 'Leave the column out, or read its text from _source.',
      });
    }
  }

  /** Unless the value is older than the mapping, the cluster has read it, by rules that are looser than ours. */
  private parseLeniently(bytes: Buffer, start: number, end: number): boolean {
    const { locale, format = '' } = this.field;
    if (
      this.alternatives.some((text) => dateFormat(text, locale, 'lenient')(bytes, start, end, this.instant) === 'read')
    ) {
      return true;
    }
    if (isEnglish(languageTag(locale)) || !/MMM|LLL|QQQ|qqq|eee|ccc|[EGz]|\ba\b/.test(format)) return false;
    throw new UnsupportedDateError(`It may hold a name that is not known for the locale "${locale}".`);
  }

  private describe(bytes: Buffer, start: number, end: number): string {
    return `The value is ${JSON.stringify(bytes.toString('utf8', start, Math.min(end, start + 100)))}.`;
  }
}
