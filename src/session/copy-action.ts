import type { CopyStmt } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import { constantText } from '../sql/options.js';
import { parseStatement, type Statement } from '../sql/parser.js';
import { quoteIdentifier } from '../sql/quote.js';
import type { Field } from '../sql/result.js';
import { binaryCopyEncoder, textCopyEncoder, type TextLayout } from '../wire/copy-data.js';
import { encodeRows, rowsForClient } from '../wire/data-rows.js';
import { toClient, type Encoding } from '../wire/encoding.js';
import { command, type CommandAction } from './action.js';
import { readCopyOptions, type CopyOptions } from './copy-options.js';
import type { Portal } from './portal.js';
import { queryAction } from './query-actions.js';
import { refusal } from './refusals.js';
import { sendBatches, withPortal } from './results.js';
import type { Session } from './session.js';
import { StatementText, throwShifted, throwUnplaced } from './statement-text.js';

function tableQuery({ relation = {}, attlist }: CopyStmt): Statement {
  const table = [relation.catalogname, relation.schemaname, relation.relname].filter((part) => part !== undefined);
  const columns = attlist?.map(constantText);
  const repeated = columns?.find((column, i) => columns.indexOf(column) < i);
  if (repeated !== undefined)
    throw new SqlError(SqlState.duplicateColumn, `column "${repeated}" specified more than once`);
  return parseStatement(
    `SELECT ${columns?.map(quoteIdentifier).join() ?? '*'} FROM ${table.map(quoteIdentifier).join('.')}`,
  );
}

/** FORCE_QUOTE does not apply to it. */
function headerLine(layout: TextLayout, fields: readonly Field[], encoding: Encoding): Buffer {
  const csv = layout.csv && { ...layout.csv, isForced: fields.map(() => false) };
  const names = encodeRows([fields.map(({ name }) => toClient(encoding, name))]);
  return textCopyEncoder({ ...layout, csv }, fields.length).rows(names);
}

async function copyOut(session: Session, portal: Portal, options: CopyOptions): Promise<string> {
  const { connection } = session;
  const format = options.layout ? 'text' : 'binary';
  const { fields, formats, cursor } = await portal.open([format]);
  const layout = options.layout?.(fields);
  const encoder = layout ? textCopyEncoder(layout, fields.length) : binaryCopyEncoder();
  connection.send({ kind: 'copyOut', format, columnCount: fields.length });
  if (layout && options.hasHeader) connection.sendBytes(headerLine(layout, fields, options.encoding));
  const count = await sendBatches(session, cursor.forward(Infinity), (batch) =>
    encoder.rows(rowsForClient(batch, fields, formats, options.encoding)),
  );
  connection.sendBytes(encoder.end());
  connection.send({ kind: 'copyDone' });
  return `COPY ${count}`;
}

export function copyAction(session: Session, node: CopyStmt, outer: Statement): CommandAction {
  return command(async () => {
    if (node.is_from) throw refusal(outer);
    if (node.filename !== undefined) {
      throw new SqlError(SqlState.featureNotSupported, 'COPY to a file or a program is not supported', {
        hint: "Use COPY TO STDOUT, or psql's \\copy.",
      });
    }
    const options = readCopyOptions(node.options, outer.text, session.connection.encoding);
    const copy = (query: Statement): Promise<string> =>
      withPortal(session, queryAction(session, query), (portal) => copyOut(session, portal, options));
    if (!node.query) return copy(tableQuery(node)).catch(throwUnplaced);
    const query = new StatementText(outer).enclosedStatement();
    if (!('SelectStmt' in query.tree)) throw refusal(query);
    return copy(query).catch((error: unknown) => throwShifted(error, query.offset));
  });
}
