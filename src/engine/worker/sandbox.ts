import { SqlError, SqlState } from '../../sql/error.js';
import { quoteLiteral } from '../../sql/quote.js';
import { INTERNAL_SCHEMA } from '../contract.js';
import type { Session } from '../messages.js';
import { CLIENT_ROLE_OID } from '../template-sql.js';
import type { Backend } from './backend.js';
import { commit, query } from './connection.js';

const UNIQUE_VIOLATION = '23505';

/** The engine decides these itself, or must set them before the transaction's first query. */
const NOT_PASSED_ON = new Set([
  'client_encoding',
  'role',
  'session_authorization',
  'transaction_read_only',
  'transaction_isolation',
  'transaction_deferrable',
]);

export function setLocalSql(settings: Iterable<readonly [string, string]>): string {
  const calls = Array.from(
    settings,
    ([name, value]) => `${INTERNAL_SCHEMA}.set_config(${quoteLiteral(name)}, ${quoteLiteral(value)}, true)`,
  );
  return calls.length === 0 ? '' : `SELECT ${calls.join()};`;
}

function transactionModesSql(settings: Session['settings']): string {
  const statements = ['transaction_isolation', 'transaction_deferrable'].map((name) => {
    const value = settings.get(name) ?? settings.get(`default_${name}`);
    return value === undefined ? '' : `SET LOCAL ${name} = ${quoteLiteral(value)};`;
  });
  return statements.join('');
}

/** The transaction that a user's SQL runs in. Outside it, the backend is the superuser under default settings. */
export class Sandbox {
  #identity: Pick<Session, 'user' | 'database'> | undefined;
  readonly #customSettings = new Set<string>();

  constructor(private readonly backend: Backend) {}

  /** `begin` is the SQL that starts the transaction. The session's settings go on top of any that it sets. */
  enter(session: Session, begin: string): void {
    const { backend } = this;
    if (this.#identity?.user !== session.user || this.#identity.database !== session.database) this.#rename(session);
    backend.setProcessId(session.processId);
    backend.confineTo(CLIENT_ROLE_OID);
    const settings = [...session.settings].filter(([name]) => !NOT_PASSED_ON.has(name));
    for (const [name] of settings) this.noteSettingsIn(name);

    const { clock } = backend;
    backend.clock = () => session.transactionStart;
    try {
      query(backend, `${begin}; ${transactionModesSql(session.settings)} ${setLocalSql(settings)}`);
    } finally {
      backend.clock = clock;
    }
  }

  /** Any dotted name in the text may be a custom setting's, which the next session must not find. */
  noteSettingsIn(text: string): void {
    for (const word of text.replaceAll('"', '').split(/[^\w$.\P{ASCII}]+/u)) {
      if (word.includes('.')) this.#customSettings.add(word);
    }
  }

  /** Also safe when `enter` has failed or was never called. */
  leave(): void {
    // The rollback undoes all but prepared statements, advisory locks, the random seed and custom settings' names.
    query(
      this.backend,
      `ROLLBACK; DEALLOCATE ALL; SELECT pg_catalog.pg_advisory_unlock_all(), pg_catalog.setseed(${Math.random()})`,
    );
    this.backend.becomeSuperuser();
    for (const name of this.#customSettings) this.backend.forgetCustomSetting(name);
    this.#customSettings.clear();
  }

  #rename({ user, database }: Session): void {
    try {
      commit(
        this.backend,
        `UPDATE pg_catalog.pg_database SET datname = ${quoteLiteral(database)};
         UPDATE pg_catalog.pg_authid SET rolname = ${quoteLiteral(user)} WHERE oid = ${CLIENT_ROLE_OID};
         SELECT ${INTERNAL_SCHEMA}.set_config('session_authorization', ${quoteLiteral(user)}::pg_catalog.name, false)`,
      );
    } catch (error) {
      if (!(error instanceof SqlError) || error.code !== UNIQUE_VIOLATION) throw error;
      throw new SqlError(SqlState.invalidAuthorization, `role name "${user}" is reserved`);
    }
    this.#identity = { user, database };
  }
}
