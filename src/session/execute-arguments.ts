import type { Node } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import { constantText } from '../sql/options.js';
import { parseStatement } from '../sql/parser.js';
import type { Parameter } from '../sql/result.js';
import { EXPRESSIONS_PER_STATEMENT, sqlTypes, TEXT_OID } from '../sql/types.js';
import { decodeRows, type Row } from '../wire/data-rows.js';
import { queryAction } from './query-actions.js';
import { withPortal } from './results.js';
import type { Session } from './session.js';
import { castName } from './type-names.js';

const TAKES_ANY_STRING = new Set<number>([TEXT_OID, sqlTypes.varchar.oid]);
const TAKES_ANY_INT4 = new Set<number>([
  sqlTypes.int4.oid,
  sqlTypes.int8.oid,
  sqlTypes.numeric.oid,
  sqlTypes.float8.oid,
]);

/** Undefined unless the argument is a constant that is certainly valid, and so needs no engine. */
function asConstant(argument: Node, typeOid: number): Parameter | undefined {
  const { sval, ival } = 'A_Const' in argument ? argument.A_Const : {};
  if (!(sval && TAKES_ANY_STRING.has(typeOid)) && !(ival && TAKES_ANY_INT4.has(typeOid))) return undefined;
  return { typeOid, format: 'text', value: Buffer.from(constantText(argument)) };
}

/** The values of the expressions, in binary. */
function evaluate(session: Session, expressions: readonly string[]): Promise<Row> {
  return withPortal(session, queryAction(session, parseStatement(`SELECT ${expressions.join()}`)), async (portal) => {
    const { cursor } = await portal.open(['binary']);
    const rows: Row[] = [];
    for await (const batch of cursor.forward(2)) rows.push(...decodeRows(batch));
    if (rows.length === 1) return rows[0]!;
    throw new SqlError(SqlState.featureNotSupported, 'set-returning functions are not allowed in EXECUTE parameters');
  });
}

/** The parameters that the arguments of EXECUTE stand for. `spell` gives the text of each argument. */
export async function parametersOf(
  session: Session,
  args: readonly Node[],
  types: readonly number[],
  spell: () => readonly string[],
): Promise<Parameter[]> {
  const constants = types.map((typeOid, i) => asConstant(args[i]!, typeOid));
  if (constants.every((constant) => constant !== undefined)) return constants;
  const casts = spell().map((text, i) => `(${text})::${castName(session, types[i]!)}`);
  const values: (Buffer | null)[] = [];
  while (casts.length > 0) values.push(...(await evaluate(session, casts.splice(0, EXPRESSIONS_PER_STATEMENT))));
  return types.map((typeOid, i) => ({ typeOid, format: 'binary', value: values[i] ?? null }));
}
