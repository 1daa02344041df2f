// What SQL sees of sessions. The keys of the rows are the columns of PostgreSQL's views.
import type { SessionAnswer, SessionRequest } from '../sql/result.js';
import { terminated } from './failures.js';
import type { Session } from './session.js';

const timestamp = (time: number | undefined): Date | undefined => (time === undefined ? undefined : new Date(time));

/** An inet has no zone, and PostgreSQL shows an IPv4 address as such. */
const asInet = (address: string | undefined): string | undefined => address?.replace(/^::ffff:(?=\d+\.)|%.*/g, '');

/** All who log in with API keys share a name, so the realm counts too. */
function isSameUser(a: Session, b: Session): boolean {
  return a.user === b.user && a.grant.realm === b.grant.realm;
}

/** Serves pg_stat_activity and pg_stat_ssl. */
function activityRow({ processId, database, user, settings, connection, transaction, activity }: Session): object {
  const isWaiting = activity.state !== 'active';
  return {
    pid: processId,
    datname: database,
    usename: user,
    application_name: settings.get('application_name'),
    client_addr: asInet(connection.peer.address),
    client_port: connection.peer.port,
    backend_start: timestamp(activity.start),
    xact_start: timestamp(transaction.state === 'none' ? undefined : transaction.startTime),
    query_start: timestamp(activity.queryStart),
    state_change: timestamp(activity.stateChange),
    wait_event_type: isWaiting ? 'Client' : undefined,
    wait_event: isWaiting ? 'ClientRead' : undefined,
    state: activity.state,
    query: activity.query,
    backend_type: 'client backend',
    ssl: connection.tls !== undefined,
    version: connection.tls?.version,
    cipher: connection.tls?.cipher,
  };
}

/** By the functions that give these. */
function connectionRow({ connection: { peer, local, encoding } }: Session): object {
  return {
    inet_client_addr: asInet(peer.address),
    inet_client_port: peer.port,
    inet_server_addr: asInet(local.address),
    inet_server_port: local.port,
    pg_client_encoding: encoding.name,
  };
}

function cursorRows({ portals }: Session): object[] {
  return Array.from(portals.entries(), ([name, { definition, isHeld, creationTime }]) => ({
    name,
    statement: definition.text,
    is_holdable: isHeld,
    is_binary: definition.cursor !== undefined && definition.formats[0] === 'binary',
    is_scrollable: definition.cursor?.isScrollable ?? false,
    creation_time: timestamp(creationTime),
  }));
}

function preparedStatementRows({ statements }: Session): object[] {
  return [...statements.entries()]
    .filter(([name]) => name !== '')
    .map(([name, prepared]) => ({
      name,
      statement: prepared.text,
      prepare_time: timestamp(prepared.creationTime),
      parameter_types: prepared.parameterTypes,
      result_types: prepared.resultTypes,
      from_sql: prepared.isFromSql,
      generic_plans: 0,
      custom_plans: prepared.runCount,
    }));
}

export function answerAboutSessions(asker: Session, request: SessionRequest): SessionAnswer {
  const { sessions } = asker.services;
  switch (request.kind) {
    case 'activity':
      return [...sessions.values()].filter((session) => isSameUser(session, asker)).map(activityRow);
    case 'connection':
      return [connectionRow(asker)];
    case 'cursors':
      return cursorRows(asker);
    case 'preparedStatements':
      return preparedStatementRows(asker);
    case 'cancel':
    case 'terminate': {
      const target = sessions.get(request.processId);
      if (!target) return 'absent';
      if (!isSameUser(target, asker)) return 'denied';
      if (request.kind === 'cancel') target.interrupter.cancel('user request');
      else target.connection.end(terminated());
      return 'done';
    }
  }
}
