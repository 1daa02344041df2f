import type { A_Const } from 'libpg-query';
import type { PlacedStatement } from '../sql/parser.js';

/** A constant that is spelt in any other way is not replaced. */
const PLAIN_CONSTANT = /\d{1,9}(?![\w.])|'([^'\\]*)'/y;

/** Makes a part of a tree anew, with the constants of another script. */
type Rebuild = (script: string) => unknown;

/** The same for scripts that differ only in their digits, and so have every token in the same place. */
export function shapeKey(script: string): string {
  return script.replaceAll(/\d/g, '0');
}

/** A parsed script. It also gives the trees of queries that differ from it only in the digits of their constants. */
export class ScriptShape {
  /** Where the text lies between the constants that can be replaced. */
  private readonly fixed: (readonly [start: number, text: string])[] = [];
  private rebuild: Rebuild | undefined;

  constructor(
    private readonly script: string,
    private readonly statements: readonly PlacedStatement[],
  ) {}

  /** Takes a script with the same key. Undefined if it has to be parsed. */
  statementsOf(script: string): readonly PlacedStatement[] | undefined {
    if (script === this.script) return this.statements;
    if (this.fixed.length === 0) this.findConstants();
    if (!this.rebuild || !this.fixed.every(([start, text]) => script.startsWith(text, start))) return undefined;
    return [{ text: script, tree: this.rebuild(script) as PlacedStatement['tree'], offset: 0 }];
  }

  private findConstants(): void {
    const { script, statements } = this;
    const spans: [start: number, end: number][] = [];
    const tree = statements.length === 1 ? statements[0]?.tree : undefined;
    // Locations count bytes.
    if (tree && 'SelectStmt' in tree && Buffer.byteLength(script) === script.length) {
      this.rebuild = rebuilder(tree, script, spans);
    }
    let from = 0;
    for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
      this.fixed.push([from, script.slice(from, start)]);
      from = end;
    }
    this.fixed.push([from, script.slice(from)]);
  }
}

function constantRebuilder(
  { ival, sval, location = 0 }: A_Const,
  script: string,
  spans: number[][],
): Rebuild | undefined {
  PLAIN_CONSTANT.lastIndex = location;
  const [spelling, quoted] = (location > 0 && PLAIN_CONSTANT.exec(script)) || [];
  const value = sval ? sval.sval : ival && String(ival.ival ?? 0);
  if (spelling === undefined || value !== (sval ? quoted : spelling)) return undefined;
  const end = location + spelling.length;
  spans.push([location, end]);
  if (sval) return (other) => ({ sval: { sval: other.slice(location + 1, end - 1) }, location });
  return (other) => {
    const number = Number(other.slice(location, end));
    // The parser leaves zeros out.
    return { ival: number === 0 ? {} : { ival: number }, location };
  };
}

/** Undefined for a part without constants to replace, which the new trees share. */
function rebuilder(part: unknown, script: string, spans: number[][]): Rebuild | undefined {
  if (typeof part !== 'object' || part === null) return undefined;
  const changing = Object.entries(part).flatMap(([key, child]) => {
    const rebuild = (key === 'A_Const' ? constantRebuilder : rebuilder)(child as A_Const, script, spans);
    return rebuild ? [[key, rebuild] as const] : [];
  });
  if (changing.length === 0) return undefined;
  return (other) => {
    const copy = (Array.isArray(part) ? part.slice() : { ...part }) as Record<string, unknown>;
    for (const [key, rebuild] of changing) copy[key] = rebuild(other);
    return copy;
  };
}
