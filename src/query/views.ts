import type { Node } from 'libpg-query';
import { digest } from '../bytes/digest.js';
import type { TableDefinition } from '../engine/contract.js';
import { SqlError, SqlState } from '../sql/error.js';
import { keyOf, TEMPORARY_SCHEMA, type QualifiedName } from '../sql/names.js';
import { nameList, namesOf, subquery } from '../sql/nodes.js';
import type { Field } from '../sql/result.js';
import { tableReferences, type TableReference } from '../sql/table-references.js';
import { clone, replace, selectsIn, walkLevel } from '../sql/tree.js';
import type { View } from '../sql/view.js';
import type { References } from './references.js';
import type { TableVersion } from './tables.js';
import { keepRowType } from './whole-rows.js';

/** A query that PostgreSQL has bound, with its views written out. */
export interface Expansion {
  /** Its views are still names there. */
  readonly text: string;
  readonly tree: Node;
  /** About how long its text would be, with the views written out. */
  readonly size: number;
  /** The keys of the views that it names itself. */
  readonly viewsRead: ReadonlySet<string>;
}

export interface BoundView extends Expansion {
  readonly fields: readonly Field[];
  readonly references: References;
  readonly tables: readonly TableVersion[];
  /** The views that it reads, each after those that it reads in turn, and last itself. */
  readonly views: readonly TableDefinition[];
}

/** Views that each read the one before twice would soon fill the memory. */
const MAX_EXPANDED_CHARACTERS = 250_000;

/** The columns of a view's query, under the view's names. */
export function viewFields({ columnNames }: View, fields: readonly Field[]): Field[] {
  if (columnNames.length > fields.length)
    throw new SqlError(SqlState.syntaxError, 'CREATE VIEW specifies more column names than columns');
  const named = fields.map((field, i) => ({ ...field, name: columnNames[i] ?? field.name }));
  const repeated = named.find(({ name }, i) => named.findIndex((other) => other.name === name) < i);
  if (repeated) throw new SqlError(SqlState.duplicateColumn, `column "${repeated.name}" specified more than once`);
  return named;
}

export function viewDefinition({ schema, name }: View, boundQuery: string, fields: readonly Field[]): TableDefinition {
  const view = { boundQuery, columnNames: fields.map((field) => field.name) };
  return { schema, name, version: digest(JSON.stringify(view)), columns: [], view };
}

interface ViewReference {
  readonly node: TableReference;
  readonly name: QualifiedName;
  readonly view: BoundView;
  readonly columns: readonly string[];
}

function viewReferences(tree: Node, views: ReadonlyMap<string, BoundView>): ViewReference[] {
  return (views.size > 0 ? tableReferences(tree) : []).flatMap((node) => {
    // PostgreSQL names the schema of a temporary view only where a CTE would hide the view.
    const { schemaname: schema = TEMPORARY_SCHEMA, relname = '', alias } = node.RangeVar;
    const name = { schema, name: relname };
    const view = views.get(keyOf(name));
    const given = namesOf(alias?.colnames);
    return view ? { node, name, view, columns: view.fields.map((field, i) => given[i] ?? field.name) } : [];
  });
}

/** Puts each view's query in place of its name in a bound tree, and says how much text that adds. */
export function expandViews(tree: Node, views: ReadonlyMap<string, BoundView>): Pick<Expansion, 'size' | 'viewsRead'> {
  const references = new Map<Node, ViewReference>(viewReferences(tree, views).map((found) => [found.node, found]));
  for (const parent of references.size > 0 ? selectsIn(tree) : []) {
    walkLevel(parent.fromClause, (item) => {
      const found = references.get(item);
      if (found) keepRowType(found.node, parent, found.name.schema, found.columns);
      return !found;
    });
  }
  const viewsRead = new Set<string>();
  let size = 0;
  for (const { node, name, view, columns } of viewReferences(tree, views)) {
    viewsRead.add(keyOf(name));
    size += view.size;
    if (size > MAX_EXPANDED_CHARACTERS)
      throw new SqlError(SqlState.statementTooComplex, 'the statement is too large once its views are written out');
    const colnames = columns.length > 0 ? nameList(...columns) : undefined;
    replace(node, subquery(node.RangeVar.alias?.aliasname ?? name.name, clone(view.tree), colnames));
  }
  return { size, viewsRead };
}

/** An error's position would refer to the view's text, which the client has not sent. */
export function inView(error: unknown, { name, origin }: View): unknown {
  if (!(error instanceof SqlError) || error.diagnostics.where) return error;
  const where = `view "${name}"${origin ? `, defined at ${origin}` : ''}`;
  return new SqlError(error.code, error.message, { ...error.diagnostics, position: undefined, where });
}
