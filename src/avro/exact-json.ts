// JSON whose large integers are bigints, so that a default such as 9223372036854775807 keeps every digit.
import { randomUUID } from 'node:crypto';

const MARK = randomUUID();
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');

export function parseExactJson(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?[1-9]\d*$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

export function stringifyExactJson(json: unknown): string {
  const text = JSON.stringify(json, (_, value: unknown) => (typeof value === 'bigint' ? `${MARK}${value}` : value));
  return text.replace(MARKED, '$1');
}
