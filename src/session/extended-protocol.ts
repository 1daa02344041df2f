import { SqlError, SqlState } from '../sql/error.js';
import { formatAt, type Field, type Format } from '../sql/result.js';
import { parameterForServer } from '../wire/data-rows.js';
import type { FrontendMessage } from '../wire/frontend.js';
import { actionFor } from './dispatch.js';
import { Portal } from './portal.js';
import { sendRows } from './results.js';
import type { Session } from './session.js';

type Message<Kind> = Extract<FrontendMessage, { kind: Kind }>;

export async function parse(session: Session, { name, text, parameterTypes: given }: Message<'parse'>): Promise<void> {
  session.beginStatement();
  session.activity.begin(text);
  if (name === '') session.statements.delete(name);
  const statements = await session.parse(text);
  if (statements.length > 1) {
    throw new SqlError(SqlState.syntaxError, 'cannot insert multiple commands into a prepared statement');
  }
  const [statement] = statements;
  const action = statement && actionFor(session, statement);
  if (action) session.admit(action);
  const description = action?.describe ? await action.describe(given, false) : { parameterTypes: given };
  session.addStatement(name, { text, isFromSql: false, statement, action }, description);
  session.connection.send({ kind: 'parseComplete' });
}

export function bind(session: Session, message: Message<'bind'>): void {
  const { portal: name, parameterFormats, values, resultFormats: formats } = message;
  session.beginStatement();
  const prepared = session.findStatement(message.statement);
  const { action, parameterTypes, text } = prepared;
  session.activity.begin(text);
  if (parameterFormats.length > 1 && parameterFormats.length !== values.length) {
    throw new SqlError(
      SqlState.protocolViolation,
      `bind message has ${parameterFormats.length} parameter formats but ${values.length} parameters`,
    );
  }
  if (values.length !== parameterTypes.length) {
    throw new SqlError(
      SqlState.protocolViolation,
      `bind message supplies ${values.length} parameters, but prepared statement "${message.statement}" requires ${parameterTypes.length}`,
    );
  }
  session.admit(action);
  const { encoding } = session.connection;
  const parameters = parameterTypes.map((typeOid, i) =>
    parameterForServer({ typeOid, format: formatAt(parameterFormats, i), value: values[i] ?? null }, encoding),
  );
  session.addPortal(new Portal(session, { name, action, parameters, formats, text, prepared }));
  prepared.runCount++;
  session.connection.send({ kind: 'bindComplete' });
}

function sendFields(session: Session, fields: readonly Field[] | undefined, formats: readonly Format[]): void {
  session.connection.send(fields ? { kind: 'rowDescription', fields, formats } : { kind: 'noData' });
}

async function describeStatement(session: Session, name: string): Promise<void> {
  const prepared = session.findStatement(name);
  const { action, parameterTypes: types } = prepared;
  if (action?.kind === 'rows') {
    session.admit(action);
    prepared.promisedFields = (await action.describe(types, true)).fields;
  }
  session.connection.send({ kind: 'parameterDescription', types });
  sendFields(session, prepared.promisedFields, []);
}

async function describePortal(session: Session, name: string): Promise<void> {
  const portal = session.findPortal(name, 'portal');
  const { action, formats, prepared } = portal.definition;
  if (action?.kind !== 'rows') return sendFields(session, undefined, formats);
  session.admit(action);
  if (!prepared) return sendFields(session, await portal.peekFields(), formats);
  prepared.portalFields = (await portal.open(formats)).fields;
  sendFields(session, prepared.portalFields, formats);
}

export function describe(session: Session, { target, name }: Message<'describe'>): Promise<void> {
  session.beginStatement();
  return target === 'statement' ? describeStatement(session, name) : describePortal(session, name);
}

export async function execute(session: Session, { portal: name, maxRows }: Message<'execute'>): Promise<void> {
  const { connection } = session;
  session.beginStatement();
  const portal = session.findPortal(name, 'portal');
  const { action, formats, prepared, text } = portal.definition;
  session.activity.begin(text);
  if (action) session.admit(action);
  if (!action) connection.send({ kind: 'emptyQuery' });
  else if (action.kind === 'command') connection.send({ kind: 'commandComplete', tag: await portal.runCommand() });
  else await sendRows(session, portal, formats, maxRows > 0 ? maxRows : Infinity, prepared?.portalFields);
  if (action) session.transaction.widen();
  session.interrupter.end();
}

export function close(session: Session, { target, name }: Message<'close'>): void {
  (target === 'statement' ? session.statements : session.portals).delete(name);
  session.connection.send({ kind: 'closeComplete' });
}
