import type { Engines } from '#src/engine/contract.js';
import type { Queries } from '#src/query/contract.js';
import { listen, type ListenOptions } from '#src/session/listener.js';
import type { RowStream, StatementContext } from '#src/sql/result.js';

export interface Run {
  context: StatementContext;
  pulls: number;
  isClosed: boolean;
}

/** A server whose statements go straight to real engines, so that a test can see what the session does with them. */
export async function startWatchedServer(engines: Engines, options: Partial<ListenOptions> = {}) {
  const runs: Run[] = [];
  const logged: string[] = [];
  const counts = { settingChecks: 0 };
  const queries: Queries = {
    describe: ({ text }, types, context) => engines.describe({ context, tables: [] }, text, types),
    defineView: () => Promise.reject(new Error('these tests make no views')),
    async run({ statement, parameters, resultFormats }, context) {
      const job = { context, tables: [] };
      const types = parameters.map(({ typeOid }) => typeOid);
      const { fields } = await engines.describe(job, statement.text, types);
      const stream = engines.execute(job, { sql: statement.text, parameters, resultFormats, scans: [] });
      const run = { context, pulls: 0, isClosed: false };
      runs.push(run);
      const rows: RowStream = {
        next() {
          run.pulls++;
          return stream.next();
        },
        close() {
          run.isClosed = true;
          stream.close();
        },
      };
      return { fields, rows };
    },
  };
  const trySettings: Engines['trySettings'] = (...args) => {
    counts.settingChecks++;
    return engines.trySettings(...args);
  };
  const listener = await listen({
    host: '127.0.0.1',
    port: 0,
    access: { checksPasswords: false, admit: async () => ({ queries }) },
    engines: { ...engines, trySettings },
    log: (message) => logged.push(message),
    ...options,
  });
  return { ...listener, url: `postgres://postgres@127.0.0.1:${listener.port}/postgres`, queries, runs, logged, counts };
}
