import type { DropStmt, ViewStmt } from 'libpg-query';
import type { DefinedView } from '../query/contract.js';
import { SqlError, SqlState } from '../sql/error.js';
import { TEMPORARY_SCHEMA } from '../sql/names.js';
import { namesOf } from '../sql/nodes.js';
import { countCharacters, type Statement } from '../sql/parser.js';
import { readViewStatement } from '../sql/view.js';
import { command, type CommandAction } from './action.js';
import { refusal } from './refusals.js';
import type { Session } from './session.js';
import { throwShifted } from './statement-text.js';

const MAX_VIEWS = 100;

export function isTemporaryView({ view }: ViewStmt): boolean {
  return view?.relpersistence === 't' || view?.schemaname === TEMPORARY_SCHEMA;
}

/** Other views may read the old one, so its columns must stay. */
function requireSameColumns(old: DefinedView, { fields }: DefinedView): void {
  const refuse = (message: string): never => {
    throw new SqlError(SqlState.invalidTableDefinition, message);
  };
  if (fields.length < old.fields.length) refuse('cannot drop columns from view');
  old.fields.forEach(({ name, typeOid }, i) => {
    if (fields[i]!.name !== name) refuse(`cannot change name of view column "${name}" to "${fields[i]!.name}"`);
    if (fields[i]!.typeOid !== typeOid) refuse(`cannot change data type of view column "${name}"`);
  });
}

export function createViewAction(session: Session, node: ViewStmt, { text }: Statement): CommandAction {
  return command(async () => {
    const { transaction, grant, services } = session;
    if ((node.view?.schemaname ?? TEMPORARY_SCHEMA) !== TEMPORARY_SCHEMA)
      throw new SqlError(SqlState.invalidTableDefinition, 'cannot create temporary relation in non-temporary schema');
    const given = { ...readViewStatement(node, text), schema: TEMPORARY_SCHEMA };
    const { name, query } = given;
    const old = transaction.views.get(name);
    if (old && !node.replace) throw new SqlError(SqlState.duplicateTable, `relation "${name}" already exists`);
    if (services.engines.isSystemRelation(name))
      throw new SqlError(SqlState.reservedName, `a view cannot have the name of the system catalog "${name}"`);
    if (!old && transaction.views.size >= MAX_VIEWS)
      throw new SqlError(SqlState.programLimitExceeded, `a session cannot hold more than ${MAX_VIEWS} views`);
    const view = await session
      .ask((context) => grant.queries.defineView(given, context))
      .catch((error: unknown) =>
        throwShifted(error, text.endsWith(query) ? countCharacters(text) - countCharacters(query) : 0),
      );
    const others = [...transaction.views.values()].filter((other) => other !== old);
    if (others.reduce((sum, other) => sum + other.query.length, view.query.length) > services.limits.queryLength)
      throw new SqlError(
        SqlState.programLimitExceeded,
        `a session's views cannot hold more than ${services.limits.queryLength} characters`,
      );
    if (old) requireSameColumns(old, view);
    transaction.views = new Map(transaction.views).set(name, view);
    return 'CREATE VIEW';
  });
}

/** Only temporary views can be dropped. Any other name may be a view in a file. */
export function dropViewAction(session: Session, node: DropStmt, statement: Statement): CommandAction {
  return command(() => {
    const views = new Map(session.transaction.views);
    for (const object of node.objects ?? []) {
      const [name = '', schema = TEMPORARY_SCHEMA] = namesOf('List' in object ? object.List.items : []).reverse();
      if (schema !== TEMPORARY_SCHEMA) throw refusal(statement);
      if (views.delete(name)) continue;
      const message = `view "${name}" does not exist`;
      if (!node.missing_ok)
        throw new SqlError(SqlState.undefinedTable, message, { hint: 'Only temporary views can be dropped.' });
      session.warn(SqlState.success, `${message}, skipping`, 'NOTICE');
    }
    for (let orphan; (orphan = [...views.values()].find(({ reads }) => reads.some((read) => !views.has(read))));) {
      if (node.behavior !== 'DROP_CASCADE') {
        throw new SqlError(
          SqlState.dependentObjectsStillExist,
          `cannot drop a view that view "${orphan.name}" depends on`,
          {
            hint: 'Use DROP ... CASCADE to drop the dependent objects too.',
          },
        );
      }
      views.delete(orphan.name);
    }
    session.transaction.views = views;
    return 'DROP VIEW';
  });
}
