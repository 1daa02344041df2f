// What the backend is asked for each kind of task, inside the sandbox.
import { serialize } from 'pg-protocol';
import type {
  BackendMessage,
  CommandCompleteMessage,
  DataRowMessage,
  ParameterDescriptionMessage,
  RowDescriptionMessage,
} from 'pg-protocol/dist/messages.js';
import { SqlError, SqlState } from '../../sql/error.js';
import { quoteIdentifier } from '../../sql/quote.js';
import type { Description, Format } from '../../sql/result.js';
import { INTERNAL_SCHEMA } from '../contract.js';
import type { ExecuteTask } from '../messages.js';
import type { Backend } from './backend.js';
import { query, send, type Listeners } from './connection.js';
import { setLocalSql } from './sandbox.js';

const BOUND_FUNCTION = `${INTERNAL_SCHEMA}.bound`;

const READ_BOUND_SQL = `${setLocalSql(
  Object.entries({
    TimeZone: 'UTC',
    DateStyle: 'ISO, MDY',
    IntervalStyle: 'postgres',
    extra_float_digits: '1',
    bytea_output: 'hex',
    standard_conforming_strings: 'on',
    quote_all_identifiers: 'off',
    search_path: '',
  }),
)} SELECT pg_get_function_sqlbody('${BOUND_FUNCTION}'::regproc)`;

/** The extended protocol takes one statement only. */
function statementMessages(text: string): Buffer[] {
  return [serialize.parse({ text }), serialize.bind(), serialize.execute()];
}

function replyNamed(replies: readonly BackendMessage[], name: BackendMessage['name']): BackendMessage | undefined {
  return replies.find((reply) => reply.name === name);
}

/** pg-protocol's own Bind has one result format for all columns. */
function bindMessage({ parameters, resultFormats }: ExecuteTask): Buffer {
  const integer = (value: number, bytes: number): Buffer => {
    const buffer = Buffer.allocUnsafe(bytes);
    buffer.writeUIntBE(value, 0, bytes);
    return buffer;
  };
  const formats = (list: readonly Format[]): Buffer[] =>
    [list.length, ...list.map((format) => Number(format === 'binary'))].map((value) => integer(value, 2));
  const message = Buffer.concat([
    Buffer.from('B\0\0\0\0\0\0'),
    ...formats(parameters.map(({ format }) => format)),
    integer(parameters.length, 2),
    ...parameters.flatMap(({ value }) => (value ? [integer(value.length, 4), value] : [integer(0xffffffff, 4)])),
    ...formats(resultFormats),
  ]);
  message.writeUInt32BE(message.length - 1, 1);
  return message;
}

export function describe(backend: Backend, text: string, types: readonly number[], listeners: Listeners): Description {
  const messages = [serialize.parse({ text, types: [...types] }), serialize.describe({ type: 'S' }), serialize.sync()];
  const replies = send(backend, messages, listeners);
  const parameterTypes = (replyNamed(replies, 'parameterDescription') as ParameterDescriptionMessage).dataTypeIDs;
  const row = replyNamed(replies, 'rowDescription') as RowDescriptionMessage | undefined;
  if (!row) return { parameterTypes };
  const fields = row.fields.map((field) => ({
    name: field.name,
    tableOid: field.tableID,
    columnNumber: field.columnID,
    typeOid: field.dataTypeID,
    typeSize: field.dataTypeSize,
    typeModifier: field.dataTypeModifier,
  }));
  return { parameterTypes, fields };
}

export function bind(backend: Backend, text: string, listeners: Listeners): string {
  // Parsed alone first: a text that is one whole statement cannot reach out of the function's body.
  send(backend, [serialize.parse({ text }), serialize.sync()], listeners);
  const definition = `CREATE FUNCTION ${BOUND_FUNCTION}() RETURNS pg_catalog.void BEGIN ATOMIC\n${text}\n; END`;
  try {
    send(backend, [...statementMessages(definition), serialize.sync()]);
  } catch (error) {
    throw error instanceof SqlError ? error.at(undefined) : error;
  }
  const body = query(backend, READ_BOUND_SQL) ?? '';
  return body.slice('BEGIN ATOMIC'.length, body.lastIndexOf(';')).trim();
}

/** Returns the command tag. */
export function execute(backend: Backend, task: ExecuteTask, listeners: Listeners): string {
  const parse = serialize.parse({ text: task.sql, types: task.parameters.map(({ typeOid }) => typeOid) });
  const replies = send(backend, [parse, bindMessage(task), serialize.execute(), serialize.sync()], listeners);
  const completion = replyNamed(replies, 'commandComplete') as CommandCompleteMessage | undefined;
  if (!completion && !replyNamed(replies, 'emptyQuery')) throw new Error('PostgreSQL did not complete the statement');
  return completion?.text ?? '';
}

export function trySettings(
  backend: Backend,
  commands: readonly string[],
  names: readonly string[],
  listeners: Listeners,
): Map<string, string> {
  for (const command of commands) {
    send(backend, [...statementMessages(command), serialize.sync()], listeners);
    if (!['UTF8', 'SQL_ASCII'].includes(query(backend, 'SHOW client_encoding') ?? '')) {
      throw new SqlError(SqlState.featureNotSupported, 'client_encoding must be UTF8');
    }
  }
  return new Map(
    names.map((name) => {
      const replies = send(backend, [serialize.query(`SHOW ${name.split('.').map(quoteIdentifier).join('.')}`)]);
      const { fields } = replyNamed(replies, 'rowDescription') as RowDescriptionMessage;
      return [fields[0]?.name ?? name, (replyNamed(replies, 'dataRow') as DataRowMessage).fields[0] as string];
    }),
  );
}
