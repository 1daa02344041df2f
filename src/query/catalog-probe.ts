import type { EngineJob, Engines } from '../engine/contract.js';
import { SqlError } from '../sql/error.js';
import { keyOf } from '../sql/names.js';
import type { Statement } from '../sql/parser.js';
import type { Parameter } from '../sql/result.js';
import { decodeRows } from '../wire/data-rows.js';
import { boundTree } from './analyzer.js';
import { CLOCK_WORDS } from './binder.js';
import { probesOf } from './catalog-reads.js';
import { batchesOf } from './streams.js';
import type { TablesSeen } from './tables.js';

/** Finds out with a job that has only the tables' names. Undefined if it cannot be told. */
export async function findTablesSeen(
  engines: Engines,
  outline: EngineJob,
  { text, tree }: Statement,
  parameters: readonly Parameter[],
): Promise<TablesSeen | undefined> {
  if (!('SelectStmt' in tree) || CLOCK_WORDS.test(text)) return undefined;
  const job = { ...outline, context: { ...outline.context, notify: () => {} } };
  try {
    const types = parameters.map(({ typeOid }) => typeOid);
    const probes = probesOf((await boundTree(engines, job, text, types)).tree, engines.functions());
    const seen = new Map<string, 'comment' | 'details'>();
    if (!probes?.length) return probes && seen;
    const sql = `SELECT nspname, relname, is_comment
      FROM (SELECT oid, bool_and(is_comment) is_comment FROM (${probes.join(' UNION ALL ')}) p (oid, is_comment) GROUP BY 1) s
      JOIN pg_catalog.pg_class c USING (oid) JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace`;
    for await (const batch of batchesOf(engines.execute(job, { sql, parameters, resultFormats: [], scans: [] }))) {
      for (const [schema, name, isComment] of decodeRows(batch))
        seen.set(
          keyOf({ schema: String(schema), name: String(name) }),
          String(isComment) === 't' ? 'comment' : 'details',
        );
    }
    return seen;
  } catch (error) {
    // With fewer conditions, a probe may fail on rows that the statement never comes to.
    if (error instanceof SqlError && !job.context.signal.aborted) return undefined;
    throw error;
  }
}
