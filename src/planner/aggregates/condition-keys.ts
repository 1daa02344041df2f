import type { Node } from 'libpg-query';
import { asOperation, columnRef } from '../../sql/nodes.js';
import { fingerprint, walk } from '../../sql/tree.js';
import { isConstant } from '../expressions.js';
import { Translator } from '../filters/translate.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import type { Key } from './keys.js';
import type { Partials } from './partials.js';

/**
 * In `count(*) FILTER (WHERE latency > 100)` only the truth of the condition matters, so the cluster groups by that, and
 * not by every latency.
 */

/** Each one may triple the number of buckets. */
const MAX_CONDITIONS = 6;
const TESTS = new Set(['=', '<>', '<', '<=', '>', '>=', '~~', '!~~', '~', '!~', '&&', '@>']);

/** The operand that a test compares with a constant. */
function subjectOf(node: Node, { context }: Planning): Node | undefined {
  if ('NullTest' in node) return node.NullTest.arg;
  const found = asOperation(node) ?? asOperation(node, 'AEXPR_OP_ANY');
  if (!found || !TESTS.has(found.operator)) return undefined;
  return isConstant(found.right, context) ? found.left : isConstant(found.left, context) ? found.right : undefined;
}

export class ConditionKeys {
  readonly #keys = new Map<string, Key>();
  /** The test that each reference is the subject of. */
  readonly #tests = new Map<Node, Node>();

  constructor(
    private readonly scan: Scan,
    tree: unknown,
    private readonly partials: Partials,
    private readonly planning: Planning,
  ) {
    walk(tree, (node) => {
      const subject = subjectOf(node, planning);
      // On a row that an outer join has filled, the key is NULL, and these tests need not be.
      if (subject && !(partials.isNullable && !asOperation(node)))
        this.#tests.set(planning.types.withoutLosslessCasts(subject), node);
    });
  }

  get keys(): Key[] {
    return [...this.#keys.values()];
  }

  /** The test around a reference, and the key's column to put in its place. Undefined if the cluster cannot decide it. */
  async standIn(reference: Node): Promise<{ test: Node; column: Node } | undefined> {
    const test = this.#tests.get(reference);
    if (!test) return undefined;
    const id = fingerprint(test);
    if (!this.#keys.has(id) && this.#keys.size < MAX_CONDITIONS) {
      const translator = new Translator(this.scan, this.planning);
      const [whenTrue, whenFalse] = await Promise.all([
        translator.rowsWhere(test, true),
        translator.rowsWhere(test, false),
      ]);
      if (!whenTrue.isExact || !whenFalse.isExact) return undefined;
      const column = this.partials.newColumn(`condition ${this.#keys.size + 1}`, 'bool');
      const group = { kind: 'condition', whenTrue: whenTrue.query, whenFalse: whenFalse.query, buckets: 2 } as const;
      this.#keys.set(id, { column, group, convert: Boolean });
    }
    const key = this.#keys.get(id);
    return key && { test, column: columnRef(this.scan.range, key.column.name) };
  }
}
