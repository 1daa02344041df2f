import { isUtf8 } from 'node:buffer';
import { BadRecord } from '../contract.js';
import { encodeSized, wrappedSchema, type Encoded } from './converter.js';

const stringSchema = wrappedSchema('string');

export function convertString(value: Buffer): Encoded {
  if (!isUtf8(value)) throw new BadRecord('The value is not UTF-8 text.');
  return encodeSized(stringSchema, value, 0, value.length);
}
