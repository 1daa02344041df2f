/** Counts the bytes that many holders keep against one limit. */
export class Budget {
  used = 0;

  constructor(readonly limit: number) {}

  hasRoomFor(bytes: number): boolean {
    return this.used + bytes <= this.limit;
  }
}

/** For messages: 16 GB, 1.5 MB, 5000 bytes. */
export function describeSize(bytes: number): string {
  if (bytes < 2 ** 20) return `${bytes} bytes`;
  const [size, unit] = bytes < 2 ** 30 ? [bytes / 2 ** 20, 'MB'] : [bytes / 2 ** 30, 'GB'];
  return `${Number(size.toFixed(1))} ${unit}`;
}
