import { timingSafeEqual } from 'node:crypto';
import type { Socket } from 'node:net';
import { SqlError, SqlState } from '../sql/error.js';
import { Connection } from '../wire/connection.js';
import type { CancelKey } from '../wire/frontend.js';
import { receiveGreeting, type Login } from '../wire/handshake.js';
import type { TlsPolicy } from '../wire/tls.js';
import type { Access, Grant } from './access.js';
import { Conversation } from './conversation.js';
import { terminated, toSqlError } from './failures.js';
import { Session, type Services } from './session.js';
import type { Values } from './settings.js';

const MAX_PROCESS_ID = 0x7fffffff;

interface Entrance {
  readonly access: Access;
  readonly tls: TlsPolicy | undefined;
  readonly isExposed: boolean;
}

/** Every client of one server, from its first byte to its last. */
export class Clients {
  private readonly connections = new Set<Connection>();
  private lastProcessId = 0;
  private isDraining = false;

  /** `defaults` have been checked. */
  constructor(
    private readonly services: Services,
    private readonly defaults: Values,
    private entrance: Entrance,
  ) {}

  /** Never rejects. */
  async serve(socket: Socket): Promise<void> {
    const { limits, log } = this.services;
    const connection = new Connection(socket, limits.messageBytes);
    const loginTimer = setTimeout(
      () => connection.end(new SqlError(SqlState.queryCanceled, 'canceling authentication due to timeout')),
      limits.loginTimeoutMs,
    );
    this.connections.add(connection);
    let grant: Grant | undefined;
    try {
      // A full server must still take cancel requests.
      if (this.connections.size > 2 * limits.connections) throw tooManyClients();
      const greeting = await receiveGreeting(connection, this.entrance.tls);
      if (greeting?.kind === 'cancel') this.cancel(greeting);
      else if (greeting) {
        grant = await this.admit(connection, greeting);
        if (connection.isOpen) await this.runSession(connection, greeting, grant, () => clearTimeout(loginTimer));
      }
      connection.end();
    } catch (error) {
      connection.end(toSqlError(error, log));
    } finally {
      clearTimeout(loginTimer);
      this.connections.delete(connection);
      grant?.release?.();
    }
  }

  useTls(tls: TlsPolicy | undefined): void {
    this.entrance = { ...this.entrance, tls };
  }

  /** Ends each session as soon as it is at rest. */
  drain(): void {
    this.isDraining = true;
    const sessions = [...this.services.sessions.values()];
    const working = new Set(sessions.filter(({ isAtRest }) => !isAtRest).map(({ connection }) => connection));
    for (const connection of this.connections) if (!working.has(connection)) connection.end(terminated());
  }

  shutDown(): void {
    const reason = terminated();
    for (const connection of this.connections) connection.end(reason);
  }

  private async admit(connection: Connection, { user }: Login): Promise<Grant> {
    try {
      return await this.entrance.access.admit(connection, user, this.entrance.isExposed);
    } catch (error) {
      // The name is left out, since people type passwords in its place.
      if (error instanceof SqlError && error.code === SqlState.invalidPassword)
        this.services.log(`password authentication failed for a client at ${connection.peer.address}`);
      throw error;
    }
  }

  private cancel({ processId, secret }: CancelKey): void {
    const target = this.services.sessions.get(processId);
    if (target?.secret.length === secret.length && timingSafeEqual(secret, target.secret)) {
      target.interrupter.cancel('user request');
    }
  }

  private nextProcessId(): number {
    do this.lastProcessId = (this.lastProcessId % MAX_PROCESS_ID) + 1;
    while (this.services.sessions.has(this.lastProcessId));
    return this.lastProcessId;
  }

  private async runSession(connection: Connection, login: Login, grant: Grant, onLoggedIn: () => void): Promise<void> {
    if (this.services.sessions.size >= this.services.limits.connections) throw tooManyClients();
    const processId = this.nextProcessId();
    const session = new Session(this.services, connection, login, grant, processId);
    this.services.sessions.set(processId, session);
    connection.onEnd = (reason) => session.close(reason);
    try {
      connection.send({ kind: 'authenticationOk' });
      session.interrupter.begin(0);
      for (const [name, value] of this.defaults) session.settings.set(name, value, false);
      for (const [name, value] of login.settings) await session.changeSetting({ name, value, isLocal: false });
      session.settings.finishLogin();
      onLoggedIn();
      const conversation = new Conversation(session, () => {
        if (this.isDraining && session.isAtRest) connection.end(terminated());
      });
      conversation.reportSettings();
      connection.send({ kind: 'backendKey', processId, secret: session.secret });
      await conversation.run();
    } finally {
      this.services.sessions.delete(processId);
      session.close();
    }
  }
}

function tooManyClients(): SqlError {
  return new SqlError(SqlState.tooManyConnections, 'sorry, too many clients already', {
    hint: 'The limit is elastigres.max-connections.',
  });
}
