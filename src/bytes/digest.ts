import { createHash } from 'node:crypto';

/** SHA-256, in hex. Stored names are made from it, so it cannot change. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
