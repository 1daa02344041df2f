import type { DefElem, Node } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import { constantText, definitionsOf } from '../sql/options.js';
import { positionAt } from '../sql/parser.js';
import type { Field } from '../sql/result.js';
import type { TextLayout } from '../wire/copy-data.js';
import { findEncoding, toClient, type Encoding } from '../wire/encoding.js';

export interface CopyOptions {
  readonly encoding: Encoding;
  readonly hasHeader: boolean;
  /** Absent for the binary format. */
  readonly layout?: (fields: readonly Field[]) => TextLayout;
}

const FORMATS = ['text', 'csv', 'binary'];
const FOR_OUTPUT = ['format', 'delimiter', 'null', 'header', 'quote', 'escape', 'force_quote', 'encoding'];
const FOR_INPUT = ['freeze', 'default', 'force_not_null', 'force_null', 'on_error', 'reject_limit', 'log_verbosity'];

/** Room for it is set aside for every value of a batch. */
const MAX_NULL_BYTES = 255;

const invalid = (message: string): SqlError => new SqlError(SqlState.invalidParameterValue, message);
const unsupported = (message: string): SqlError => new SqlError(SqlState.featureNotSupported, message);

function faultIn({ defname = '', arg }: DefElem, isRepeated: boolean): SqlError | undefined {
  const syntaxError = (message: string): SqlError => new SqlError(SqlState.syntaxError, message);
  const text = constantText(arg);
  if (!FOR_OUTPUT.includes(defname)) return syntaxError(`option "${defname}" not recognized`);
  if (isRepeated) return syntaxError('conflicting or redundant options');
  if (!arg && defname !== 'header') return syntaxError(`${defname} requires a parameter`);
  if (defname === 'format' && !FORMATS.includes(text)) return invalid(`COPY format "${text}" not recognized`);
  return undefined;
}

function collect(nodes: readonly Node[] | undefined, sql: string): Map<string, DefElem> {
  const options = new Map<string, DefElem>();
  for (const option of definitionsOf(nodes)) {
    const { defname = '', location = 0 } = option;
    if (FOR_INPUT.includes(defname)) throw invalid(`COPY ${defname.toUpperCase()} cannot be used with COPY TO`);
    const fault = faultIn(option, options.has(defname));
    if (fault) throw fault.at(positionAt(sql, location));
    options.set(defname, option);
  }
  return options;
}

function readHeader(option: DefElem | undefined): boolean {
  if (!option?.arg) return option !== undefined;
  const text = constantText(option.arg).toLowerCase();
  if (text === 'match') throw unsupported('cannot use "match" with HEADER in COPY TO');
  if (/^(true|on|1|false|off|0)$/.test(text)) return /^(true|on|1)$/.test(text);
  throw new SqlError(SqlState.syntaxError, 'header requires a Boolean value or "match"');
}

function singleByte(name: string, text: string): number {
  if (Buffer.byteLength(text) !== 1) throw unsupported(`COPY ${name} must be a single one-byte character`);
  return text.charCodeAt(0);
}

function forcedColumns(columns: Node | undefined, fields: readonly Field[]): boolean[] {
  if (!columns || 'A_Star' in columns) return fields.map(() => columns !== undefined);
  if (!('List' in columns)) throw invalid('argument to option "force_quote" must be a list of column names');
  const names = (columns.List.items ?? []).map(constantText);
  const missing = names.find((name) => !fields.some((field) => field.name === name));
  if (missing !== undefined) throw new SqlError(SqlState.undefinedColumn, `column "${missing}" does not exist`);
  return fields.map((field) => names.includes(field.name));
}

export function readCopyOptions(
  nodes: readonly Node[] | undefined,
  sql: string,
  clientEncoding: Encoding,
): CopyOptions {
  const options = collect(nodes, sql);
  const text = (name: string, fallback: string): string =>
    options.has(name) ? constantText(options.get(name)?.arg) : fallback;
  const format = text('format', 'text');
  const encoding = findEncoding(text('encoding', clientEncoding.name));
  if (!encoding) throw invalid('argument to option "encoding" must be a valid encoding name');
  const hasHeader = readHeader(options.get('header'));
  const isCsv = format === 'csv';
  const csvOption = ['quote', 'escape', 'force_quote'].find((name) => options.has(name));
  if (csvOption && !isCsv) throw unsupported(`COPY ${csvOption.toUpperCase()} requires CSV mode`);
  if (format === 'binary') {
    const textOption = ['delimiter', 'null'].find((name) => options.has(name));
    if (textOption)
      throw new SqlError(SqlState.syntaxError, `cannot specify ${textOption.toUpperCase()} in BINARY mode`);
    if (hasHeader) throw unsupported('cannot specify HEADER in BINARY mode');
    return { encoding: clientEncoding, hasHeader };
  }

  const delimiterText = text('delimiter', isCsv ? ',' : '\t');
  const nullString = text('null', isCsv ? '' : '\\N');
  const quoteText = text('quote', '"');
  const delimiter = singleByte('delimiter', delimiterText);
  const quote = singleByte('quote', quoteText);
  const escape = singleByte('escape', text('escape', quoteText));
  if (/[\r\n]/.test(delimiterText)) throw invalid('COPY delimiter cannot be newline or carriage return');
  if (/[\r\n]/.test(nullString)) throw invalid('COPY null representation cannot use newline or carriage return');
  if (!isCsv && /[\\.a-z0-9]/.test(delimiterText)) throw invalid(`COPY delimiter cannot be "${delimiterText}"`);
  if (isCsv && delimiter === quote) throw invalid('COPY delimiter and quote must be different');
  if (nullString.includes(delimiterText))
    throw invalid('COPY delimiter character must not appear in the NULL specification');
  if (isCsv && nullString.includes(quoteText))
    throw invalid('CSV quote character must not appear in the NULL specification');
  const nullText = toClient(encoding, nullString);
  if (nullText.length > MAX_NULL_BYTES) {
    throw new SqlError(SqlState.programLimitExceeded, `COPY null representation cannot exceed ${MAX_NULL_BYTES} bytes`);
  }
  return {
    encoding,
    hasHeader,
    layout: (fields) => ({
      delimiter,
      nullText,
      csv: isCsv ? { quote, escape, isForced: forcedColumns(options.get('force_quote')?.arg, fields) } : undefined,
    }),
  };
}
