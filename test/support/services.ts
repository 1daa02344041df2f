function required(name: string) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set: run the tests with "npm test", which starts the servers`);
  return value;
}

/** A real OpenSearch. Test files share it, so each keeps to index names of its own. */
export const clusterUrl = () => required('ES_URL');

/** A real PostgreSQL (collation C, ctype C.UTF-8, UTC), as a superuser. Keep to temporary tables. */
export const oracleUrl = () => required('PG_URL');

/** Sends one request to the cluster. A string body goes as it is, so that numbers keep their spelling. */
export async function cluster(method: string, path: string, body?: unknown) {
  const response = await fetch(`${clusterUrl()}/${path}`, {
    method,
    headers: { 'content-type': 'application/json' },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  const reply = await response.json();
  if (!response.ok || reply.errors) throw new Error(`${method} ${path}: ${JSON.stringify(reply).slice(0, 1000)}`);
  return reply;
}

/** Replaces an index. Documents are objects or JSON texts, and get the ids 1, 2 and so on. */
export async function createIndex(
  name: string,
  definition: { settings?: object; [key: string]: unknown },
  documents: unknown[] = [],
) {
  await cluster('DELETE', `${name}?ignore_unavailable=true`);
  const settings = { number_of_replicas: 0, 'translog.durability': 'async', ...definition.settings };
  await cluster('PUT', name, { ...definition, settings });
  const lines = documents.map(
    (document, i) =>
      `{"index":{"_id":"${i + 1}"}}\n${typeof document === 'string' ? document : JSON.stringify(document)}\n`,
  );
  for (let i = 0; i < lines.length; i += 5000)
    await cluster('POST', `${name}/_bulk`, lines.slice(i, i + 5000).join(''));
  await cluster('POST', `${name}/_refresh`);
}
