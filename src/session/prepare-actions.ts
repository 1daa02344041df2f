import type { DeallocateStmt, ExecuteStmt, PrepareStmt } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import { parseStatement, type Statement } from '../sql/parser.js';
import { command, type CommandAction, type RowsAction } from './action.js';
import { parametersOf } from './execute-arguments.js';
import { queryAction } from './query-actions.js';
import { refusal } from './refusals.js';
import type { Session } from './session.js';
import { StatementText, throwShifted, throwUnplaced } from './statement-text.js';

async function resolveTypes(session: Session, names: readonly string[]): Promise<number[]> {
  if (names.length === 0) return [];
  const sql = `SELECT ${names.map((name) => `NULL::${name}`).join()}`;
  const { fields = [] } = await session
    .ask((context) => session.services.engines.describe({ context, tables: [] }, sql, []))
    .catch(throwUnplaced);
  return fields.map(({ typeOid }, i) => (/^\s*unknown\s*$/i.test(names[i] ?? '') ? 0 : typeOid));
}

export function prepareAction(session: Session, node: PrepareStmt, outer: Statement): CommandAction {
  return command(async () => {
    const text = new StatementText(outer);
    const statement = text.statementAfter('AS');
    if (!('SelectStmt' in statement.tree)) throw refusal(statement);
    const action = queryAction(session, statement);
    const types = await resolveTypes(session, node.argtypes ? text.enclosedList() : []);
    const description = await action
      .describe(types, false)
      .catch((error: unknown) => throwShifted(error, statement.offset));
    session.addStatement(node.name ?? '', { text: outer.text, isFromSql: true, statement, action }, description);
    return 'PREPARE';
  });
}

/** For EXECUTE and for EXPLAIN EXECUTE. The name is looked up each time, as it may be prepared anew. */
export function executeAction(session: Session, { name = '', params = [] }: ExecuteStmt, outer: Statement): RowsAction {
  const isExplained = 'ExplainStmt' in outer.tree;
  const resolve = (): { action: RowsAction; types: readonly number[] } => {
    const { statement, parameterTypes: types } = session.findStatement(name);
    if (!statement || !('SelectStmt' in statement.tree)) {
      throw new SqlError(SqlState.featureNotSupported, `EXECUTE supports only queries, and "${name}" is not one`);
    }
    if (types.length > 0 && params.length !== types.length) {
      throw new SqlError(SqlState.syntaxError, `wrong number of parameters for prepared statement "${name}"`, {
        detail: `Expected ${types.length} parameters but got ${params.length}.`,
      });
    }
    const prefix = isExplained ? new StatementText(outer).textBefore('EXECUTE') : undefined;
    return { types, action: queryAction(session, prefix ? parseStatement(`${prefix} ${statement.text}`) : statement) };
  };
  const spellArguments = (): string[] => {
    const start = isExplained ? new StatementText(outer).textBefore('EXECUTE').length : 0;
    return new StatementText({ text: outer.text.slice(start) }).enclosedList();
  };
  return {
    kind: 'rows',
    async describe(parameterTypes, isBinding) {
      if (!session.statements.get(name)) return { parameterTypes };
      const { action, types } = resolve();
      return { parameterTypes, fields: (await action.describe(types, isBinding).catch(throwUnplaced)).fields };
    },
    async open(request, context) {
      const { action, types } = resolve();
      session.findStatement(name).runCount++;
      const parameters = await parametersOf(session, params, types, spellArguments).catch(throwUnplaced);
      return action.open({ ...request, parameters }, context).catch(throwUnplaced);
    },
  };
}

export function deallocateAll(session: Session): void {
  session.statements.deleteWhere((_, name) => name !== '');
}

export function deallocateAction(session: Session, { name }: DeallocateStmt): CommandAction {
  return command(() => {
    if (name === undefined) {
      deallocateAll(session);
      return 'DEALLOCATE ALL';
    }
    session.findStatement(name);
    session.statements.delete(name);
    return 'DEALLOCATE';
  });
}
