import pg from 'pg';

export type Row = readonly (string | null)[];

const asText = { getTypeParser: () => (value: string) => value };

export async function connect(url: string): Promise<pg.Client> {
  const client = new pg.Client(url);
  // A lost connection also fails the query under way, which is where it is reported.
  client.on('error', () => {});
  await client.connect();
  await client.query("SET TIME ZONE 'UTC'");
  return client;
}

/** Receives and decodes every row of a query, keeping none, and returns how many there were. */
export function streamRows(
  client: pg.Client,
  text: string,
  onRow?: (row: Row, fields: readonly pg.FieldDef[]) => void,
): Promise<number> {
  return new Promise((resolve, reject) => {
    let count = 0;
    const config: pg.QueryArrayConfig = { text, rowMode: 'array', types: asText };
    const query = new pg.Query(config);
    query.on('row', (row: Row, result) => {
      count++;
      onRow?.(row, result?.fields ?? []);
    });
    query.on('error', reject).on('end', () => resolve(count));
    client.query(query);
  });
}
