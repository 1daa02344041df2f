import { isUtf8 } from 'node:buffer';
import { BadRecord, type SinkRecord } from '../contract.js';
import { encodeSized, wrappedSchema, type Encoded } from './converter.js';

const stringSchema = wrappedSchema('string');

export function convertString(value: Buffer, { sizedValue: sized }: SinkRecord): Encoded {
  if (!isUtf8(value)) throw new BadRecord('The value is not UTF-8 text.');
  if (!sized) return encodeSized(stringSchema, value, 0, value.length);
  return { schema: stringSchema, bytes: sized.bytes, start: sized.start, end: sized.end };
}
