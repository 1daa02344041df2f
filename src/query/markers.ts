import { scanSync, type Node } from 'libpg-query';
import { INTERNAL_SCHEMA } from '../engine/contract.js';
import { isHiddenColumn } from '../planner/schema.js';
import { asCall, asColumn, columnRef } from '../sql/nodes.js';
import { replace, walk } from '../sql/tree.js';

/** PostgreSQL's binder takes few parameters, so calls of a marker function stand in for them, as for hidden columns. */

/** The text of a query as the binder takes it: parameters marked, and no semicolon. */
export function markParameters(text: string, typeNames: readonly string[]): string {
  if (typeNames.length === 0 && !text.includes(';')) return text;
  const bytes = Buffer.from(text);
  let [marked, copied] = ['', 0];
  for (const { start, end, text: token } of scanSync(text).tokens) {
    const number = /^\$(\d+)$/.exec(token)?.[1];
    if (token !== ';' && !number) continue;
    marked += bytes.toString('utf8', copied, start);
    marked += number
      ? `(${INTERNAL_SCHEMA}.parameter(${Number(number)}, NULL::${typeNames[Number(number) - 1]}))`
      : ' ';
    copied = end;
  }
  return marked + bytes.toString('utf8', copied);
}

export function removeMarkers(tree: Node): void {
  walk(tree, (node) => {
    const { name = '', args: [first, second] = [] } = asCall(node) ?? {};
    if (!name.startsWith(`${INTERNAL_SCHEMA}.`)) return;
    const marker = name.slice(INTERNAL_SCHEMA.length + 1);
    const range = asColumn(first)?.range;
    if (isHiddenColumn(marker) && range !== undefined) return replace(node, columnRef(range, marker));
    if (marker !== 'parameter' || !first || !('A_Const' in first) || !second || !('TypeCast' in second)) return;
    replace(node, { TypeCast: { ...second.TypeCast, arg: { ParamRef: { number: first.A_Const.ival?.ival } } } });
  });
}
