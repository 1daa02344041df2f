// The id of a row without an IdField: 16 characters for its file's path, then 8 for its byte offset.
// Stored documents have these ids, so the scheme must never change.
import { createHash } from 'node:crypto';

export const FILE_KEY_LENGTH = 16;
export const OFFSET_LENGTH = 8;

// The cluster stores a base64url id as its bytes, and ids that rise within a file are cheap to look up.
const ALPHABET = Buffer.from('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_');

export function fileKey(path: string): string {
  return createHash('sha256').update(path).digest('base64url').slice(0, FILE_KEY_LENGTH);
}

export function writeOffset(out: DataView, at: number, offset: number): number {
  const high = Math.floor(offset / 2 ** 24);
  const low = offset - high * 2 ** 24;
  for (let digit = 0; digit < 4; digit++) {
    out.setUint8(at + digit, ALPHABET[(high >> (18 - 6 * digit)) & 63]!);
    out.setUint8(at + 4 + digit, ALPHABET[(low >> (18 - 6 * digit)) & 63]!);
  }
  return at + OFFSET_LENGTH;
}

/** Tells batches that may share a key. It is a small integer, which a Set holds without allocating. */
export function hashId(bytes: DataView, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes.getUint8(at), 0x01000193);
  return hash >> 1;
}
