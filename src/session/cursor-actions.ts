import type { ClosePortalStmt, DeclareCursorStmt, FetchStmt } from 'libpg-query';
import { streamOf } from '../query/streams.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { Statement } from '../sql/parser.js';
import type { Description, RowBatch } from '../sql/result.js';
import { command, type Action, type CommandAction } from './action.js';
import type { Cursor, Movement } from './cursor.js';
import { Portal } from './portal.js';
import { queryAction } from './query-actions.js';
import { inFormats } from './reformat.js';
import type { Session } from './session.js';
import { StatementText, throwShifted, throwUnplaced } from './statement-text.js';
import { outsideBlock } from './transaction-actions.js';

/** The bits of `DeclareCursorStmt.options`. */
const Option = { binary: 0x1, scroll: 0x2, noScroll: 0x4, hold: 0x20 };
/** The count that stands for ALL in the 32-bit parser. */
const FETCH_ALL = 0x7fffffff;
const DIRECTIONS = {
  FETCH_FORWARD: 'forward',
  FETCH_BACKWARD: 'backward',
  FETCH_ABSOLUTE: 'absolute',
  FETCH_RELATIVE: 'relative',
} as const;

export function declareAction(session: Session, node: DeclareCursorStmt, outer: Statement): CommandAction {
  const { portalname: name = '', options = 0 } = node;
  const has = (option: number): boolean => (options & option) !== 0;
  const statement = new StatementText(outer).statementAfter('FOR');
  const action = queryAction(session, statement);
  const describe = async (types: readonly number[]): Promise<Description> => {
    if (has(Option.scroll) && has(Option.noScroll)) {
      throw new SqlError(SqlState.invalidCursorDefinition, 'cannot specify both SCROLL and NO SCROLL');
    }
    const { parameterTypes } = await action
      .describe(types, false)
      .catch((error: unknown) => throwShifted(error, statement.offset));
    return { parameterTypes };
  };
  return {
    kind: 'command',
    describe,
    async run(parameters) {
      const { parameterTypes } = await describe(parameters.map(({ typeOid }) => typeOid));
      if (parameterTypes.length > parameters.length) {
        throw new SqlError(SqlState.undefinedParameter, `there is no parameter $${parameters.length + 1}`);
      }
      const cursor = { isScrollable: has(Option.scroll), isHeld: has(Option.hold) };
      if (!cursor.isHeld && session.transaction.state === 'single') throw outsideBlock('DECLARE CURSOR');
      const formats = [has(Option.binary) ? 'binary' : 'text'] as const;
      session.transaction.hasQueried = true;
      session.addPortal(new Portal(session, { name, action, parameters, formats, cursor, text: outer.text }));
      return 'DECLARE CURSOR';
    },
  };
}

function findCursor(session: Session, name: string): Portal {
  const portal = session.findPortal(name, 'cursor');
  const { action } = portal.definition;
  if (action?.kind === 'rows' && !action.isFetch) return portal;
  throw new SqlError(SqlState.objectNotInPrerequisiteState, `portal "${name}" does not hold a query`);
}

/** A portal that fails, or is cancelled, has lost its place for good. */
async function* moving(portal: Portal, cursor: Cursor, movement: Movement): AsyncGenerator<RowBatch> {
  try {
    yield* cursor.fetch(movement);
  } catch (error) {
    portal.close();
    throwUnplaced(error);
  }
}

export function fetchAction(session: Session, node: FetchStmt): Action {
  const { portalname: name = '', direction = 'FETCH_FORWARD', ismove } = node;
  const howMany = Number(node.howMany ?? 0);
  const movement: Movement = { direction: DIRECTIONS[direction], count: howMany === FETCH_ALL ? Infinity : howMany };
  if (ismove) {
    return command(async () => {
      const portal = findCursor(session, name);
      const { cursor } = await portal.open(portal.definition.formats).catch(throwUnplaced);
      if (howMany === 0 && direction !== 'FETCH_ABSOLUTE') return `MOVE ${Number(cursor.isOnRow)}`;
      // A rewind with nowhere to go needs no scrolling.
      if (direction === 'FETCH_BACKWARD' && howMany === FETCH_ALL && cursor.isAtStart) return 'MOVE 0';
      let count = 0;
      for await (const batch of moving(portal, cursor, movement)) count += batch.count;
      return `MOVE ${count}`;
    });
  }
  return {
    kind: 'rows',
    isFetch: true,
    async describe(parameterTypes, isBinding) {
      if (!isBinding || !session.portals.get(name)) return { parameterTypes };
      return { parameterTypes, fields: await findCursor(session, name).peekFields().catch(throwUnplaced) };
    },
    async open({ resultFormats }) {
      const portal = findCursor(session, name);
      const result = await portal.open(resultFormats).catch(throwUnplaced);
      const rows = inFormats(session, result, resultFormats, moving(portal, result.cursor, movement));
      return { fields: result.fields, rows: streamOf(rows, { tag: 'FETCH 0' }) };
    },
  };
}

export function closeAction(session: Session, { portalname }: ClosePortalStmt): CommandAction {
  return command(() => {
    if (portalname === undefined) {
      session.portals.deleteWhere(() => true);
      return 'CLOSE CURSOR ALL';
    }
    session.findPortal(portalname, 'cursor');
    session.portals.delete(portalname);
    return 'CLOSE CURSOR';
  });
}
