import pg from 'pg';

/** Imports a server's tables into the schema `remote`, in a transaction that is left open so that nothing lasts. */
export async function importTables(client: pg.Client, url: string) {
  const { hostname, port, username, password, pathname, searchParams } = new URL(url);
  const options = (values: Record<string, string>) =>
    Object.entries(values)
      .map(([name, value]) => `"${name}" ${pg.escapeLiteral(value)}`)
      .join(', ');
  const server = { host: hostname, port, dbname: pathname.slice(1), ...Object.fromEntries(searchParams) };
  await client.query(`
    BEGIN;
    CREATE EXTENSION postgres_fdw;
    CREATE SERVER elastigres FOREIGN DATA WRAPPER postgres_fdw OPTIONS (${options(server)});
    CREATE USER MAPPING FOR CURRENT_USER SERVER elastigres OPTIONS (${options({ user: username, password: decodeURIComponent(password) })});
    CREATE SCHEMA remote;
    IMPORT FOREIGN SCHEMA public FROM SERVER elastigres INTO remote`);
}
