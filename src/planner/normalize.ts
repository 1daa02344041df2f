import type { Node } from 'libpg-query';
import { asSelect } from '../sql/nodes.js';
import { selectsIn } from '../sql/tree.js';
import { changesSettings, hasCollation, hasOuterAggregates } from './expressions.js';
import { allRanges } from './ranges.js';
import { makeAliasesUnique, Names } from './rewrite/aliases.js';
import { joinCorrelatedAggregates } from './rewrite/correlated.js';
import { inlineCtes } from './rewrite/ctes.js';
import { spellExistsAsIn } from './rewrite/exists.js';
import { flattenSubqueries } from './rewrite/flatten.js';
import { spellOutUsing, tightenOuterJoins } from './rewrite/joins.js';
import { hideRepeatedSubqueries } from './rewrite/repeats.js';
import { blankUnusedOutputs, sinkConditions } from './rewrite/subqueries.js';
import { splitAggregateOverUnion } from './rewrite/unions.js';
import { joinUnnestedOutputs } from './rewrite/unnest.js';
import type { Schema } from './schema.js';
import type { SearchColumns } from './search/columns.js';
import { lowerSearches } from './search/lower.js';
import { Types } from './types.js';

/** A bound query in the form that the pushdown rules expect. It depends on no data, so it can be cached. */
export interface NormalQuery {
  readonly tree: Node;
  /** False when pushdown is off, or the query is beyond the rules. Its scans then read every row. */
  readonly isPushable: boolean;
  readonly searches: SearchColumns;
}

/** Takes over `tree`. */
export function normalize(tree: Node, schema: Schema, wantsPushdown: boolean): NormalQuery {
  const names = new Names();
  const isPushable = wantsPushdown && !changesSettings(tree);
  hideRepeatedSubqueries(tree);
  makeAliasesUnique(asSelect(tree)!, names);
  const searches = lowerSearches(tree, schema);
  // A score is made of the searches that the rewrites bring to its table, so with a search they always apply.
  if ((!isPushable && searches.size === 0) || hasOuterAggregates(tree, schema))
    return { tree, isPushable: false, searches };

  inlineCtes(tree, schema, names);
  const boundTypes = new Types(allRanges(tree), schema);
  for (const select of selectsIn(tree)) joinUnnestedOutputs(select, boundTypes, schema, names);
  const flatten = (): Types => {
    for (const select of selectsIn(tree).reverse()) {
      spellOutUsing(select, schema);
      tightenOuterJoins(select);
      flattenSubqueries(select, schema);
    }
    return new Types(allRanges(tree), schema);
  };
  let types = flatten();
  // One branch's collation holds for the others too, but only outside them.
  const entersUnions = !hasCollation(tree);
  for (const select of selectsIn(tree).reverse()) {
    if (entersUnions && splitAggregateOverUnion(select, types, schema, names)) types = flatten();
  }
  // Flattening in between could leave a SELECT on this list that is no longer in the tree.
  const joined = selectsIn(tree)
    .reverse()
    .filter((select) => joinCorrelatedAggregates(select, types, schema, names));
  if (joined.length > 0) types = flatten();
  for (const select of selectsIn(tree).reverse()) spellExistsAsIn(select, types, schema);
  for (const select of selectsIn(tree)) {
    tightenOuterJoins(select);
    sinkConditions(select, types, schema, entersUnions);
    blankUnusedOutputs(select, types);
  }
  return { tree, isPushable, searches };
}
