function required(name: string) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set: run the tests with "npm test", which starts the servers`);
  return value;
}

/** A real OpenSearch or Elasticsearch. Test files share it, so each keeps to index names of its own. */
export const clusterUrl = () => required('ES_URL');

/** A real PostgreSQL (collation C, ctype C.UTF-8, UTC), as a superuser. Keep to temporary tables. */
export const oracleUrl = () => required('PG_URL');

async function send(method: string, path: string, body?: unknown) {
  const response = await fetch(`${clusterUrl()}/${path}`, {
    method,
    headers: { 'content-type': 'application/json' },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  const reply = await response.json();
  if (!response.ok || reply.errors) throw new Error(`${method} ${path}: ${JSON.stringify(reply).slice(0, 1000)}`);
  return reply;
}

let nodes: Promise<{ nodes: Record<string, { version: string }> }> | undefined;

export async function clusterVersion() {
  // Elastic's bare distribution has no `GET /`.
  const [node] = Object.values((await (nodes ??= send('GET', '_nodes?filter_path=nodes.*.version'))).nodes);
  const [major, minor] = node!.version.split('.').map(Number) as [number, number];
  return { isOpenSearch: major < 6, major, minor };
}

/** Elasticsearch 6 wants a mapping type in some paths, and must be told where there is none. */
function withTypes(method: string, path: string) {
  const [route, query] = path.split('?') as [string, string?];
  const isMapping = (method === 'PUT' && !route.includes('/')) || route.endsWith('/_mapping');
  const typed = route.replace(/\/_bulk$/, '/_doc/_bulk').replace(/\/_update\/(.*)/, '/_doc/$1/_update');
  return `${typed}?${[query, isMapping && 'include_type_name=false'].filter(Boolean).join('&')}`;
}

/** Sends one request to the cluster. A string body goes as it is, so that numbers keep their spelling. */
export async function cluster(method: string, path: string, body?: unknown) {
  const { major } = await clusterVersion();
  return send(method, major === 6 ? withTypes(method, path) : path, body);
}

/** Replaces an index. Documents are objects or JSON texts, and get the ids 1, 2 and so on. */
export async function createIndex(
  name: string,
  definition: { settings?: object; [key: string]: unknown },
  documents: unknown[] = [],
) {
  await cluster('DELETE', `${name}?ignore_unavailable=true`);
  // Refreshes by the clock would cut a slow load into more segments, whose merging reorders the documents.
  const settings = {
    number_of_replicas: 0,
    'translog.durability': 'async',
    refresh_interval: -1,
    ...definition.settings,
  };
  await cluster('PUT', name, { ...definition, settings });
  const lines = documents.map(
    (document, i) =>
      `{"index":{"_id":"${i + 1}"}}\n${typeof document === 'string' ? document : JSON.stringify(document)}\n`,
  );
  for (let i = 0; i < lines.length; i += 5000)
    await cluster('POST', `${name}/_bulk`, lines.slice(i, i + 5000).join(''));
  await cluster('POST', `${name}/_refresh`);
}
