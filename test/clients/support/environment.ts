/** This process's environment, with the PG* variables that lead a client to the server of this URL. */
export function environmentFor(url: string) {
  const { hostname, port, username, password, pathname, searchParams } = new URL(url);
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('PG'));
  return {
    ...Object.fromEntries(inherited),
    PGHOST: hostname,
    PGPORT: port,
    PGUSER: username,
    PGPASSWORD: decodeURIComponent(password) || undefined,
    PGDATABASE: pathname.slice(1),
    PGSSLMODE: searchParams.get('sslmode') ?? 'prefer',
    PGSSLROOTCERT: searchParams.get('sslrootcert') ?? undefined,
    PGCLIENTENCODING: 'UTF8',
    LC_ALL: 'C.UTF-8',
  };
}
