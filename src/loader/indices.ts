import { setTimeout as sleep } from 'node:timers/promises';
import type { RetryPolicy } from '../config/backoff.js';
import { PATIENT_RETRY } from '../elastic/bulk.js';
import { pathOf, type Cluster, type ClusterRequest } from '../elastic/cluster.js';
import { ClusterError, describeCause, optional, type Cause } from '../elastic/error.js';
import type { IndexDefinition } from './settings/definitions.js';

interface SearchStats {
  readonly _all?: { readonly total?: { readonly search?: { readonly open_contexts: number } } };
}

const READERS_POLL_MS = 500;
/** An abandoned scroll stays open for minutes. */
const MAX_READERS_MS = 60_000;

/** The loader's requests about whole indices. */
export class Indices {
  constructor(readonly cluster: Cluster) {}

  /** Tells an index from an earlier one of its name. For an alias, it is that of the first index. */
  async uuidOf(name: string, retry?: RetryPolicy): Promise<string | undefined> {
    return [...(await this.uuidsOf(name, retry))].sort(([a], [b]) => (a < b ? -1 : 1))[0]?.[1];
  }

  /** By index, for a name or a pattern. */
  async uuidsOf(expression: string, retry?: RetryPolicy): Promise<Map<string, string>> {
    const reply = await this.cluster.json<Record<string, { settings: { index: { uuid: string } } }>>({
      method: 'GET',
      path: pathOf(expression, '_settings', 'index.uuid'),
      query: { ignore_unavailable: 'true' },
      retry,
    });
    return new Map(Object.entries(reply).map(([index, { settings }]) => [index, settings.index.uuid]));
  }

  /** Creates the index unless it exists, and gives its uuid. */
  async ensure(name: string, definition: IndexDefinition): Promise<string> {
    const found = await this.uuidOf(name);
    if (found) return found;
    await this.#create(name, definition).catch((error: Error) => {
      if (!(error instanceof ClusterError) || error.type !== 'resource_already_exists_exception')
        throw new Error(`cannot create the index ${name}: ${error.message}`);
    });
    const created = await this.uuidOf(name, PATIENT_RETRY);
    if (!created) throw new Error(`the index ${name} was deleted as soon as it was created`);
    return created;
  }

  /** A bulk request to a deleted index quietly creates another, without the mapping or the earlier rows. */
  async requireSame(name: string, uuid: string): Promise<void> {
    if ((await this.uuidOf(name, PATIENT_RETRY)) === uuid) return;
    throw new Error(`the index ${name} was deleted during the load. If it exists again, it may lack its mapping`);
  }

  async refresh(name: string): Promise<void> {
    const request = { method: 'POST', path: pathOf(name, '_refresh') } as const;
    const { _shards } = await this.#send<{ _shards: { failures?: { reason: Cause }[] } }>(request);
    const failure = _shards.failures?.[0];
    if (failure) throw new ClusterError(`cannot refresh ${name}: ${describeCause(failure.reason)}`);
  }

  async delete(name: string): Promise<void> {
    await this.#send({ method: 'DELETE', path: pathOf(name), query: { ignore_unavailable: 'true' } });
  }

  /** Deletes an index that an alias has just left. A search that found it a moment before would lose shards. */
  async retire(name: string): Promise<void> {
    const request = { method: 'GET', path: `${pathOf(name, '_stats')}/search` } as const;
    const isRead = async (): Promise<boolean> =>
      Boolean((await optional(this.cluster.json<SearchStats>(request)))?._all?.total?.search?.open_contexts);
    const deadline = Date.now() + MAX_READERS_MS;
    do await sleep(READERS_POLL_MS);
    while (Date.now() < deadline && (await isRead()));
    await this.delete(name);
  }

  /** All of the actions take effect, or none. */
  async changeAliases(actions: readonly object[]): Promise<void> {
    await this.#send({ method: 'POST', path: '_aliases', body: { actions } });
  }

  async #create(name: string, definition: IndexDefinition): Promise<void> {
    const request = { method: 'PUT', path: pathOf(name), body: definition } as const;
    try {
      await this.#send(request);
    } catch (error) {
      // Elasticsearch 6 takes the first key of a mapping for the name of its type, unless it is told otherwise.
      if (!(error instanceof ClusterError) || error.status !== 400) throw error;
      await this.#send({ ...request, query: { include_type_name: 'false' } }).catch((second: Error) => {
        throw /include_type_name/.test(second.message) ? error : second;
      });
    }
  }

  #send<Reply>(request: ClusterRequest): Promise<Reply> {
    return this.cluster.json<Reply>({ ...request, retry: PATIENT_RETRY });
  }
}
