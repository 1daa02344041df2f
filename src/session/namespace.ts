import { SqlError, SqlState } from '../sql/error.js';

/** A session's prepared statements or its portals, by name, within limits. The unnamed one is not counted. */
export class Namespace<T extends { readonly size: number }> {
  private readonly items = new Map<string, T>();
  private size = 0;

  constructor(
    private readonly noun: string,
    private readonly maxCount: number,
    private readonly maxSize: number,
    private readonly dispose?: (item: T) => void,
  ) {}

  get(name: string): T | undefined {
    return this.items.get(name);
  }

  values(): Iterable<T> {
    return this.items.values();
  }

  entries(): Iterable<[string, T]> {
    return this.items.entries();
  }

  /** Replaces any item of that name. */
  set(name: string, item: T): void {
    this.delete(name);
    if (name !== '') {
      const count = this.items.size - (this.items.has('') ? 1 : 0);
      if (count >= this.maxCount) throw this.overLimit(`${this.maxCount} ${this.noun}`);
      if (this.size + item.size > this.maxSize) throw this.overLimit(`${this.maxSize} bytes in ${this.noun}`);
      this.size += item.size;
    }
    this.items.set(name, item);
  }

  delete(name: string): void {
    const item = this.items.get(name);
    if (!item) return;
    this.items.delete(name);
    if (name !== '') this.size -= item.size;
    this.dispose?.(item);
  }

  deleteWhere(matches: (item: T, name: string) => boolean): void {
    for (const [name, item] of this.items) if (matches(item, name)) this.delete(name);
  }

  private overLimit(limit: string): SqlError {
    return new SqlError(SqlState.programLimitExceeded, `a session cannot hold more than ${limit}`, {
      hint: 'Close those that are no longer needed.',
    });
  }
}
