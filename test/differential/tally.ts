// Counts queries, and what their plans leave to the cluster.
import type { Answer } from './answers.js';

interface PlanNode {
  'Node Type': string;
  Request?: { query?: object; sort?: unknown[]; size?: number; docvalue_fields?: unknown[] };
  Notes?: string[];
  Plans?: PlanNode[];
}

const isSearch = (node: PlanNode) => node['Node Type'] === 'Cluster Search';
const requests = (node: PlanNode, key: RegExp) => key.test(JSON.stringify(node.Request ?? {}));

const SIGNS = {
  filter: ({ Request }) => Request?.query !== undefined && !('match_all' in Request.query),
  aggregate: (node) => node['Node Type'] === 'Cluster Aggregation',
  'time buckets': (node) => requests(node, /"date_histogram":/),
  'numeric bins': (node) => requests(node, /"histogram":/),
  'paged groups': (node) => requests(node, /"composite":/),
  'leading groups': ({ Notes = [] }) => Notes.some((note) => note.includes('can be among the first')),
  sort: (node) => isSearch(node) && requests(node, /"order":/),
  limit: (node) => isSearch(node) && node.Request?.size !== undefined,
  'read first': (node) => node['Node Type'] === 'Read First',
  'doc values': ({ Request }) => Request?.docvalue_fields !== undefined,
} satisfies Record<string, (node: PlanNode) => boolean>;

export type Pushed = keyof typeof SIGNS;

const nodesOf = (node: PlanNode): PlanNode[] => [node, ...(node.Plans ?? []).flatMap(nodesOf)];
const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

export class Tally {
  worlds = 0;
  queries = 0;
  /** Queries that PostgreSQL refuses, or answers with no rows. Too many of either would prove little. */
  refused = 0;
  empty = 0;
  mismatches = 0;
  /** Field types and analyzers that the cluster lacks. */
  leftOut: string[] = [];
  #explained = 0;
  readonly #pushed = new Map<string, number>();

  addAnswer(expected: Answer) {
    this.queries++;
    if ('code' in expected) this.refused++;
    else if (expected.rows.length === 0) this.empty++;
  }

  addPlan(json: string) {
    const nodes = nodesOf(JSON.parse(json)[0].Plan);
    this.#explained++;
    for (const [kind, shows] of Object.entries(SIGNS))
      if (nodes.some(shows)) this.#pushed.set(kind, (this.#pushed.get(kind) ?? 0) + 1);
  }

  share(kind: Pushed) {
    return (this.#pushed.get(kind) ?? 0) / Math.max(1, this.#explained);
  }

  toString() {
    const shares = (Object.keys(SIGNS) as Pushed[]).map((kind) => `${kind} ${percent(this.share(kind))}`);
    return [
      `${this.queries} queries in ${this.worlds} worlds, ${this.mismatches} mismatches.`,
      `PostgreSQL refused ${percent(this.refused / this.queries)} and had no rows for ${percent(this.empty / this.queries)}.`,
      `Pushed down, of ${this.#explained} explained: ${shares.join(', ')}.`,
      ...(this.leftOut.length > 0 ? [`Left out, as the cluster lacks them: ${this.leftOut.join(', ')}.`] : []),
    ].join('\n');
  }
}
