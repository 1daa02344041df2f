import { InvalidValue } from './values.js';

const MAX_NAME_BYTES = 63;

export function readSqlName(text: string): string {
  if (text === '' || Buffer.byteLength(text) > MAX_NAME_BYTES || /["\p{Cc}]/u.test(text))
    throw new InvalidValue(`must be a name of 1 to ${MAX_NAME_BYTES} bytes, without quotes`);
  return text;
}

/** Presto's names of schemas and tables know no case, and SQL folds to lower case. */
export function readTableName(text: string): string {
  return readSqlName(text.toLowerCase());
}

export function readSchema(text: string): string {
  if (/^(pg_|information_schema$)/i.test(text)) throw new InvalidValue("is a name of PostgreSQL's own. Choose another");
  return readTableName(text);
}
