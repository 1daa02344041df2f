import { scanSync, type Node, type RangeVar, type SelectStmt } from 'libpg-query';
import { INTERNAL_SCHEMA } from '../engine/contract.js';
import { isHiddenColumn } from '../planner/schema.js';
import { SqlError, SqlState } from '../sql/error.js';
import { ctesOf, namesOf, outputName, targetsOf } from '../sql/nodes.js';
import { countCharacters, parseStatement, positionAt, type Statement } from '../sql/parser.js';
import { quoteIdentifier } from '../sql/quote.js';
import { selectsIn, some, walkLevel } from '../sql/tree.js';

function hasStar(node: Node): boolean {
  return 'A_Star' in ('ColumnRef' in node ? node.ColumnRef.fields!.at(-1)! : node);
}

/** PostgreSQL has no hidden columns. While it binds a query, a call of a marker function stands in for each. */

/** A column that every table has, and `*` leaves out. It lets PostgreSQL work out which table is meant. */
const ANCHOR = 'tableoid';

/** A mention of a hidden column's name. */
interface Mention {
  readonly names: readonly string[];
  readonly location: number;
  /** For a bare name: the indices in the FROM clause beside it. */
  readonly indices: readonly string[];
  /** Nothing else there can have the name. Left alone, PostgreSQL might find it in an outer query. */
  readonly isCertain: boolean;
}

function itemsOf(item: Node): Node[] {
  return 'JoinExpr' in item && !item.JoinExpr.alias
    ? [item.JoinExpr.larg!, item.JoinExpr.rarg!].flatMap(itemsOf)
    : [item];
}

/** The bare names in ORDER BY, GROUP BY and DISTINCT ON that may mean a column of the select list. */
function outputReferences(select: SelectStmt): Node[] {
  const { sortClause = [], groupClause = [], distinctClause = [] } = select;
  const outputs = targetsOf(select).map(outputName);
  return [...sortClause, ...groupClause, ...distinctClause]
    .map((item) => ('SortBy' in item ? item.SortBy.node! : item))
    .filter((item) => 'ColumnRef' in item && outputs.includes(namesOf(item.ColumnRef.fields)[0]));
}

function mentionsIn(tree: Node, isIndex: (table: RangeVar) => boolean): Mention[] {
  const selects = selectsIn(tree);
  const ctes = selects.flatMap(ctesOf);
  const ctesNamed = ({ schemaname, relname }: RangeVar): unknown[] =>
    ctes.filter(({ ctename }) => !schemaname && ctename === relname);
  const asIndex = (item: Node): string[] =>
    'RangeVar' in item && isIndex(item.RangeVar) && ctesNamed(item.RangeVar).length === 0
      ? [item.RangeVar.alias?.aliasname ?? item.RangeVar.relname!]
      : [];
  const mayHave = (item: Node, name: string): boolean => {
    const definitions = 'RangeVar' in item ? ctesNamed(item.RangeVar) : [];
    if ('RangeVar' in item && definitions.length === 0 && !isIndex(item.RangeVar)) return true;
    const spelling = `:${JSON.stringify(name)}`;
    return JSON.stringify([item, definitions]).includes(spelling) || some([item, definitions], hasStar);
  };

  const mentions: Mention[] = [];
  const collect = (clauses: unknown, items: readonly Node[], outputs: readonly Node[] = []): void =>
    walkLevel(clauses, (node) => {
      if ('JoinExpr' in node) {
        const { larg, rarg, quals } = node.JoinExpr;
        collect([larg, rarg], items);
        collect(quals, [larg!, rarg!].flatMap(itemsOf));
        return false;
      }
      const { fields, location = 0 } = 'ColumnRef' in node ? node.ColumnRef : {};
      const names = namesOf(fields);
      if (!isHiddenColumn(names.at(-1) ?? '')) return true;
      const candidates = names.length === 1 ? items : items.filter((item) => asIndex(item)[0] === names.at(-2));
      const indices = candidates.flatMap(asIndex);
      const isCertain =
        indices.length > 0 && !outputs.includes(node) && !candidates.some((item) => mayHave(item, names.at(-1)!));
      mentions.push({ names, location, indices: names.length === 1 ? indices : [], isCertain });
      return false;
    });
  for (const select of selects) {
    const clauses = { ...select, larg: undefined, rarg: undefined };
    collect(clauses, (select.fromClause ?? []).flatMap(itemsOf), outputReferences(select));
  }
  return mentions;
}

/** Where a marker stands in the marked text, as error positions count. */
interface Marker {
  readonly name: string;
  readonly start: number;
  readonly length: number;
  /** By how much it is longer than the mention was. */
  readonly growth: number;
}

function mark({ text }: Statement, mentions: readonly Mention[]): { text: string; markers: Marker[] } {
  const bytes = Buffer.from(text);
  const tokens = scanSync(text).tokens.filter((token) => !/^(--|\/\*)/.test(token.text));
  const places = new Map(tokens.map(({ start }, i) => [start, i]));
  const markers: Marker[] = [];
  let [marked, copied, start] = ['', 0, 1];
  for (const { names, location, indices } of mentions.toSorted((a, b) => a.location - b.location)) {
    const name = names.at(-1)!;
    if (indices.length > 1) {
      const position = positionAt(text, location);
      throw new SqlError(SqlState.ambiguousColumn, `column reference "${name}" is ambiguous`, { position });
    }
    const table = [...indices, ...names.slice(0, -1)].map(quoteIdentifier);
    const marker = `${INTERNAL_SCHEMA}.${name}(${[...table, ANCHOR].join('.')})`;
    const before = bytes.toString('utf8', copied, location);
    // Dots stand between the names.
    copied = tokens[places.get(location)! + 2 * names.length - 2]!.end;
    marked += before + marker;
    start += countCharacters(before);
    const length = countCharacters(marker);
    markers.push({ name, start, length, growth: length - countCharacters(bytes.toString('utf8', location, copied)) });
    start += length;
  }
  return { text: marked + bytes.toString('utf8', copied), markers };
}

/** Tells an error in the marked text as one in the original. */
function unmark(error: unknown, markers: readonly Marker[]): unknown {
  const position = error instanceof SqlError ? error.diagnostics.position : undefined;
  if (!(error instanceof SqlError) || position === undefined) return error;
  const passed = markers.filter(({ start, length }) => start + length <= position);
  const growth = passed.reduce((sum, marker) => sum + marker.growth, 0);
  const { name, start = Infinity } = markers[passed.length] ?? {};
  if (position < start) return error.at(position - growth);
  const hint = error.code === SqlState.undefinedColumn ? `Only an index has it. Name one, as in t.${name}.` : undefined;
  return new SqlError(error.code, error.message.replace(ANCHOR, name!), { hint, position: start - growth });
}

/** Tries `attempt` on a statement, with a marker for each name that is certainly a hidden column, or that it fails on. */
export async function withHiddenColumns<Result>(
  statement: Statement,
  isIndex: (table: RangeVar) => boolean,
  attempt: (marked: Statement) => Promise<Result>,
): Promise<Result> {
  const mentions = mentionsIn(statement.tree, isIndex);
  let chosen = mentions.filter(({ isCertain }) => isCertain);
  try {
    if (chosen.length === 0) return await attempt(statement);
  } catch (error) {
    if (!(error instanceof SqlError) || error.code !== SqlState.undefinedColumn) throw error;
    chosen = mentions.filter(({ location }) => positionAt(statement.text, location) === error.diagnostics.position);
    if (chosen.length === 0) throw error;
  }
  const { text, markers } = mark(statement, chosen);
  return withHiddenColumns(parseStatement(text), isIndex, attempt).catch((error: unknown) =>
    Promise.reject(unmark(error, markers)),
  );
}
