import { pathOf, type Cluster } from '../elastic/cluster.js';

export interface GeneratedIndex {
  readonly name: string;
  readonly settings?: object;
  readonly properties: object;
  /** Kept in the mapping, to tell later what the index was made from. */
  readonly stamp: string;
  readonly count: number;
  documents(): Iterable<object>;
}

export interface IndexState {
  readonly stamp?: string;
  readonly count: number;
}

interface BulkReply {
  readonly errors: boolean;
  readonly items?: readonly unknown[];
}

export function* batches<Item>(items: Iterable<Item>, size: number): Generator<Item[]> {
  let batch: Item[] = [];
  for (const item of items) {
    if (batch.push(item) < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

export async function inspectIndex(cluster: Cluster, name: string): Promise<IndexState | undefined> {
  const found = await cluster.json<Record<string, { mappings: { _meta?: { generated?: string } } }>>({
    method: 'GET',
    path: pathOf(name, '_mapping'),
    query: { ignore_unavailable: 'true' },
  });
  const [index] = Object.values(found);
  if (!index) return undefined;
  const { count } = await cluster.json<{ count: number }>({ method: 'GET', path: pathOf(name, '_count') });
  return { stamp: index.mappings._meta?.generated, count };
}

export async function replaceIndex(
  cluster: Cluster,
  index: GeneratedIndex,
  log: (message: string) => void,
): Promise<void> {
  const { name, count } = index;
  await cluster.json({ method: 'DELETE', path: pathOf(name), query: { ignore_unavailable: 'true' } });
  const settings = { number_of_replicas: 0, ...index.settings };
  const mappings = { _meta: { generated: index.stamp }, properties: index.properties };
  await cluster.json({ method: 'PUT', path: pathOf(name), body: { settings, mappings } });
  let loaded = 0;
  const quarter = (): number => Math.floor((loaded * 4) / count);
  for (const batch of batches(index.documents(), 5000)) {
    const reply = await cluster.json<BulkReply>({
      method: 'POST',
      path: pathOf(name, '_bulk'),
      query: { filter_path: 'errors,items.*.error' },
      body: batch.map((document) => `{"index":{}}\n${JSON.stringify(document)}\n`).join(''),
      isRepeatable: false,
    });
    if (reply.errors) throw new Error(`the cluster refused a document of ${name}: ${JSON.stringify(reply.items?.[0])}`);
    const reported = quarter();
    loaded += batch.length;
    if (quarter() > reported)
      log(`Loading ${name}: ${loaded.toLocaleString('en')} of ${count.toLocaleString('en')} rows`);
  }
  await cluster.json({ method: 'POST', path: pathOf(name, '_refresh') });
  // Without this, the next start would have to replay the whole transaction log.
  await cluster.json({ method: 'POST', path: pathOf(name, '_flush') });
}
