import type { Node } from 'libpg-query';
import { asCall, asCast, asOperation } from '../../sql/nodes.js';
import { walk } from '../../sql/tree.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { INTEGER_TYPES, isNumberType } from '../types.js';
import { stepNumber } from './numbers.js';
import type { Shape } from './shape.js';
import { stepTime } from './times.js';

const TIME_TYPES = new Set<string | undefined>(['timestamptz', 'timestamp', 'date']);

function operandsOf(node: Node): readonly Node[] {
  const operation = asOperation(node);
  return operation
    ? [operation.left, operation.right]
    : asCast(node)
      ? [asCast(node)!.arg]
      : (asCall(node)?.args ?? []);
}

/** The cast, operator or function that each node is an operand of. */
export function parentsIn(tree: unknown): Map<Node, Node> {
  const parents = new Map<Node, Node>();
  walk(tree, (node) => operandsOf(node).forEach((operand) => parents.set(operand, node)));
  return parents;
}

/** The largest expression around a column's reference that we can describe, and its shape. */
export async function climb(
  reference: Node,
  parents: ReadonlyMap<Node, Node>,
  scan: Scan,
  planning: Planning,
): Promise<{ top: Node; shape: Shape }> {
  const subject = { scan, column: scan.columnOf(reference)!, planning };
  const type = planning.types.of(reference);
  const grain = INTEGER_TYPES.includes(type ?? '') ? 1 : undefined;
  let [top, shape]: [Node, Shape] = [
    reference,
    { type, isMonotone: true, followsClockChanges: false, grain, line: { unit: 1, shift: 0 } },
  ];
  for (let parent = parents.get(top); parent; parent = parents.get(top)) {
    const step = TIME_TYPES.has(shape.type) ? stepTime : isNumberType(shape.type) ? stepNumber : undefined;
    const next = await step?.(subject, shape, top, parent);
    if (!next) break;
    [top, shape] = [parent, next];
  }
  return { top, shape };
}
