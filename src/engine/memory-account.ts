// The engines' heaps are counted in memory that their threads share, as a heap grows inside PostgreSQL's malloc.
import { describeSize } from '../bytes/budget.js';

const PAGE_BYTES = 65_536;
/** Several times the largest pool, since engines that are ending keep their slots for a moment. */
const SLOTS = 512;

export interface MemoryLimits {
  readonly memoryBytes: number;
  readonly statementMemoryBytes: number;
}

/** One engine's place among the heaps. It can be posted to a worker. */
export interface MemoryAccount extends MemoryLimits {
  /** The size of each heap in pages, and zero in a free slot. */
  readonly heaps: Int32Array;
  readonly slot: number;
}

export function createHeaps(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(4 * SLOTS));
}

export function totalBytes(heaps: Int32Array): number {
  return heaps.reduce((sum, _, slot) => sum + Atomics.load(heaps, slot), 0) * PAGE_BYTES;
}

export function openAccount(heaps: Int32Array, { memoryBytes, statementMemoryBytes }: MemoryLimits): MemoryAccount {
  const account = { heaps, slot: heaps.indexOf(0), memoryBytes, statementMemoryBytes };
  recordHeap(account, PAGE_BYTES);
  return account;
}

/** Zero closes the account. */
export function recordHeap({ heaps, slot }: MemoryAccount, bytes: number): void {
  Atomics.store(heaps, slot, Math.ceil(bytes / PAGE_BYTES));
}

/** Why the heap may not grow to this size, if so. The size is recorded first, so that two cannot take the last room. */
export function claimHeap(account: MemoryAccount, bytes: number): string | undefined {
  const { heaps, memoryBytes, statementMemoryBytes } = account;
  if (bytes > statementMemoryBytes)
    return `a statement cannot use more than ${describeSize(statementMemoryBytes)} (elastigres.max-memory-per-statement)`;
  recordHeap(account, bytes);
  if (totalBytes(heaps) <= memoryBytes) return undefined;
  return `the running statements cannot use more than ${describeSize(memoryBytes)} together (elastigres.max-memory)`;
}
