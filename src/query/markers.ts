import { scanSync, type Node } from 'libpg-query';
import { INTERNAL_SCHEMA } from '../engine/contract.js';
import { isHiddenColumn } from '../planner/schema.js';
import { SqlError, SqlState } from '../sql/error.js';
import { asCall, asColumn, columnRef, namesOf } from '../sql/nodes.js';
import { countCharacters, parseStatement, positionAt, type Statement } from '../sql/parser.js';
import { quoteIdentifier } from '../sql/quote.js';
import { replace, walk } from '../sql/tree.js';

/**
 * PostgreSQL has no hidden columns, and its binder takes few parameters. Calls of marker functions stand in for both
 * while it binds a query, and are turned back afterwards.
 */

/** A column that every table has, and `*` leaves out. It lets PostgreSQL work out which table is meant. */
const ANCHOR = 'tableoid';

interface Marked {
  readonly statement: Statement;
  readonly name: string;
  /** Where the marker stands, as error positions count, and by how much it is longer than the name was. */
  readonly position: number;
  readonly length: number;
  readonly growth: number;
}

function markHiddenColumn({ text, tree }: Statement, position: number | undefined): Marked | undefined {
  let found: { names: string[]; location: number } | undefined;
  walk(tree, (node) => {
    if (!('ColumnRef' in node)) return;
    const { fields, location = 0 } = node.ColumnRef;
    const names = namesOf(fields);
    if (isHiddenColumn(names.at(-1)!) && positionAt(text, location) === position) found = { names, location };
  });
  if (!found) return undefined;
  const { names, location } = found;
  const name = names.at(-1)!;
  const tokens = scanSync(text).tokens.filter(
    ({ start, text: token }) => start >= location && !/^(--|\/\*)/.test(token),
  );
  // Dots stand between the names.
  const { end } = tokens[2 * names.length - 2]!;
  const marker = `${INTERNAL_SCHEMA}.${name}(${[...names.slice(0, -1).map(quoteIdentifier), ANCHOR].join('.')})`;
  const bytes = Buffer.from(text);
  const statement = parseStatement(bytes.toString('utf8', 0, location) + marker + bytes.toString('utf8', end));
  const length = countCharacters(marker);
  return {
    statement,
    name,
    position: position!,
    length,
    growth: length - countCharacters(bytes.toString('utf8', location, end)),
  };
}

/** Tries `attempt` on a statement, and again with a marker wherever it fails on a hidden column. */
export async function withHiddenColumns<Result>(
  statement: Statement,
  attempt: (marked: Statement) => Promise<Result>,
): Promise<Result> {
  let unknown: SqlError;
  try {
    return await attempt(statement);
  } catch (error) {
    if (!(error instanceof SqlError) || error.code !== SqlState.undefinedColumn) throw error;
    unknown = error;
  }
  const marked = markHiddenColumn(statement, unknown.diagnostics.position);
  if (!marked) throw unknown;
  return withHiddenColumns(marked.statement, attempt).catch((error: unknown) => {
    const position = error instanceof SqlError ? error.diagnostics.position : undefined;
    if (!(error instanceof SqlError) || position === undefined || position < marked.position) throw error;
    if (position >= marked.position + marked.length) throw error.at(position - marked.growth);
    const hint =
      error.code === SqlState.undefinedColumn
        ? `Only an index has it. In a join, name the table, as in t.${marked.name}.`
        : undefined;
    throw new SqlError(error.code, error.message.replace(ANCHOR, marked.name), { hint, position: marked.position });
  });
}

/** The text of a query as the binder takes it: parameters marked, and no semicolon. */
export function markParameters(text: string, typeNames: readonly string[]): string {
  if (typeNames.length === 0 && !text.includes(';')) return text;
  const bytes = Buffer.from(text);
  let [marked, copied] = ['', 0];
  for (const { start, end, text: token } of scanSync(text).tokens) {
    const number = /^\$(\d+)$/.exec(token)?.[1];
    if (token !== ';' && !number) continue;
    marked += bytes.toString('utf8', copied, start);
    marked += number
      ? `(${INTERNAL_SCHEMA}.parameter(${Number(number)}, NULL::${typeNames[Number(number) - 1]}))`
      : ' ';
    copied = end;
  }
  return marked + bytes.toString('utf8', copied);
}

export function removeMarkers(tree: Node): void {
  walk(tree, (node) => {
    const { name = '', args: [first, second] = [] } = asCall(node) ?? {};
    if (!name.startsWith(`${INTERNAL_SCHEMA}.`)) return;
    const marker = name.slice(INTERNAL_SCHEMA.length + 1);
    const range = asColumn(first)?.range;
    if (isHiddenColumn(marker) && range !== undefined) return replace(node, columnRef(range, marker));
    if (marker !== 'parameter' || !first || !('A_Const' in first) || !second || !('TypeCast' in second)) return;
    replace(node, { TypeCast: { ...second.TypeCast, arg: { ParamRef: { number: first.A_Const.ival?.ival } } } });
  });
}
