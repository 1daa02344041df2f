import type { Node } from 'libpg-query';
import { asColumn, cast, nullValue } from '../../sql/nodes.js';
import { replace, walk } from '../../sql/tree.js';
import type { Planning } from '../planning.js';
import type { SearchColumns } from './columns.js';
import { optionsOf, queryOf } from './queries.js';

/** Gives each scan the searches that the query asks of it, with this run's parameters. */
export async function attachSearches(tree: Node, searches: SearchColumns, { scans, context }: Planning): Promise<void> {
  if (searches.size === 0) return;
  const references: Node[] = [];
  walk(tree, (node) => {
    const { range = '', name = '' } = asColumn(node) ?? {};
    if (scans.has(range) && searches.has(name)) references.push(node);
  });
  for (const reference of references) {
    const { range, name = '' } = asColumn(reference)!;
    const { search, columns: available } = scans.get(range)!;
    if (search.originOf(name)) continue;
    const request = searches.get(name)!;
    const columns = request.columns.map((column) => available.get(column)!);
    if (request.function === 'highlight') {
      search.highlights.set(name, { column: columns[0]!, options: await optionsOf(request, context) });
      continue;
    }
    const query = await queryOf(request, columns, context);
    search.isSearched = true;
    if (query) search.predicates.set(name, { function: request.function, query });
    else replace(reference, cast(nullValue(), 'bool'));
  }
}
