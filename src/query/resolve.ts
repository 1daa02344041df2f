import type { Catalog, SourceTable } from '../catalog/catalog.js';
import { keyOf, TEMPORARY_SCHEMA, type QualifiedName } from '../sql/names.js';
import type { StatementContext } from '../sql/result.js';
import { schemasOnPath } from '../sql/search-path.js';
import type { View } from '../sql/view.js';
import type { References } from './references.js';
import { settleTypes } from './tables.js';

/** What the names in a statement stand for. */
export interface Resolved {
  readonly sources: SourceTable[];
  readonly views: View[];
  /** What a name would have meant, had it existed. */
  readonly absent: QualifiedName[];
}

const DEFAULT_SEARCH_PATH = '"$user", public';

/** Unless `isFresh`, a table seen before is taken as it was. */
export async function resolveNames(
  catalog: Catalog,
  references: References,
  { settings, user, views: temporary }: StatementContext,
  isFresh: boolean,
): Promise<Resolved> {
  const path = [TEMPORARY_SCHEMA, ...schemasOnPath(settings.get('search_path') ?? DEFAULT_SEARCH_PATH, user)];
  const resolved: Resolved = { sources: [], views: [], absent: [] };
  const sourceNamed = async (name: QualifiedName): Promise<SourceTable | undefined> =>
    (isFresh ? undefined : catalog.peek(name)) ?? catalog.find(name);
  const resolve = async ({ schema: given, name }: References['tables'][number]): Promise<void> => {
    for (const schema of given === undefined ? path : [given]) {
      const candidate = { schema, name };
      const view = schema === TEMPORARY_SCHEMA ? temporary?.get(name) : catalog.views.get(keyOf(candidate));
      if (view) return void resolved.views.push(view);
      // Each plain name would otherwise ask the second source for a schema named after the user, and fail with it.
      const isSkipped = given === undefined && schema === user && !catalog.hasOwnSchema(schema);
      const source = isSkipped ? undefined : await sourceNamed(candidate);
      if (!source) {
        resolved.absent.push(candidate);
        continue;
      }
      await settleTypes(source, references);
      return void resolved.sources.push(source);
    }
  };
  await Promise.all(references.tables.map(resolve));
  return resolved;
}
