import { LRUCache } from 'lru-cache';

interface Closable {
  /** Never rejects. */
  close(): Promise<void>;
}

/** Shares a resource among the users of its key. Of those that nobody uses, the most recent are kept for a while. */
export class Leases<Resource extends Closable> {
  readonly #inUse = new Map<string, { readonly resource: Resource; users: number }>();
  readonly #idle: LRUCache<string, Resource>;

  constructor(maxIdle: number, idleMs: number) {
    this.#idle = new LRUCache({
      max: maxIdle,
      ttl: idleMs,
      ttlAutopurge: true,
      dispose: (resource, _, reason) => {
        if (reason !== 'delete') void resource.close();
      },
    });
  }

  /** `release` must be called once. */
  take(key: string, create: () => Resource): { resource: Resource; release: () => void } {
    const lease = this.#inUse.get(key) ?? { resource: this.#idle.get(key) ?? create(), users: 0 };
    this.#idle.delete(key);
    this.#inUse.set(key, lease);
    lease.users++;
    const release = (): void => {
      if (--lease.users === 0 && this.#inUse.delete(key)) this.#idle.set(key, lease.resource);
    };
    return { resource: lease.resource, release };
  }

  async close(): Promise<void> {
    this.#idle.purgeStale();
    const resources = [...this.#idle.values(), ...Array.from(this.#inUse.values(), ({ resource }) => resource)];
    this.#idle.clear();
    this.#inUse.clear();
    await Promise.all(resources.map((resource) => resource.close()));
  }
}
