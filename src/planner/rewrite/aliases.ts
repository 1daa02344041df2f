import type { Node, SelectStmt } from 'libpg-query';
import { ctesOf, nameList, namesOf, targetsOf } from '../../sql/nodes.js';
import { walk, walkLevel } from '../../sql/tree.js';
import { aliasOf } from '../ranges.js';

type Renames = ReadonlyMap<string, string>;

/** Hands out names that no other range or CTE of the statement has. */
export class Names {
  readonly #taken = new Set<string>();

  claim(wanted: string): string {
    let name = wanted;
    // Fourteen characters leave room for the number within a name's 63 bytes.
    for (let n = this.#taken.size; this.#taken.has(name); n++)
      name = `${Array.from(wanted).slice(0, 14).join('')}_${n}`;
    this.#taken.add(name);
    return name;
  }
}

/**
 * Gives every range and CTE a name of its own, so that a reference means the same wherever a rule moves it. PostgreSQL
 * has already made each alias differ from those that it could hide.
 */
export function makeAliasesUnique(
  select: SelectStmt,
  names: Names,
  outerRanges: Renames = new Map(),
  outerCtes: Renames = new Map(),
): void {
  const ctes = new Map(outerCtes);
  const definitions = ctesOf(select);
  const declare = (cte: { ctename?: string }): void =>
    void ctes.set(cte.ctename!, (cte.ctename = names.claim(cte.ctename!)));
  const ranges = new Map(outerRanges);
  const renameBelow = (tree: unknown, visibleRanges: Renames): void =>
    walk(tree, (node) => {
      if ('SelectStmt' in node) makeAliasesUnique(node.SelectStmt, names, visibleRanges, ctes);
      if ('ColumnRef' in node) renameColumn(node.ColumnRef.fields!, visibleRanges);
      return !('SelectStmt' in node);
    });

  if (select.withClause?.recursive) definitions.forEach(declare);
  for (const cte of definitions) {
    renameBelow(cte.ctequery, outerRanges);
    if (!select.withClause?.recursive) declare(cte);
  }
  walkLevel(select.fromClause, (node) => {
    if ('RangeVar' in node) {
      const table = node.RangeVar;
      table.alias ??= { aliasname: table.relname };
      if (!table.schemaname) table.relname = ctes.get(table.relname!) ?? table.relname;
    }
    const alias = aliasOf(node);
    if (alias) ranges.set(alias.aliasname!, (alias.aliasname = names.claim(alias.aliasname!)));
  });
  // A column keeps its output name when a rule puts an expression in its place.
  for (const target of targetsOf(select)) {
    if ('ColumnRef' in target.val!) target.name ??= namesOf(target.val.ColumnRef.fields).at(-1);
  }
  const { withClause: _, larg, rarg, ...clauses } = select;
  renameBelow(clauses, ranges);
  for (const branch of larg && rarg ? [larg, rarg] : []) makeAliasesUnique(branch, names, outerRanges, ctes);
}

function renameColumn(fields: Node[], ranges: Renames): void {
  const renamed = fields.length === 2 ? ranges.get(namesOf(fields)[0]!) : undefined;
  if (renamed !== undefined) fields.splice(0, 1, ...nameList(renamed));
}
