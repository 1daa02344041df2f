import { scanSync, type ScanToken } from 'libpg-query';
import { SqlError } from '../sql/error.js';
import { countCharacters, parseStatement, positionAt, type PlacedStatement, type Statement } from '../sql/parser.js';
import { walk } from '../sql/tree.js';

/** A statement's tokens, for cutting out the parts that its tree gives no extent for. */
export class StatementText {
  private readonly bytes: Buffer;
  private readonly tokens: readonly ScanToken[];

  constructor({ text }: Pick<Statement, 'text'>) {
    this.bytes = Buffer.from(text);
    this.tokens = scanSync(text).tokens.filter(({ text: token }) => !/^(--|\/\*|;$)/.test(token));
  }

  /** The first tokens, in upper case. */
  words(count: number): string[] {
    return this.tokens.slice(0, count).map(({ text }) => text.toUpperCase());
  }

  /** The statement that follows a keyword outside any parentheses. */
  statementAfter(keyword: string): PlacedStatement {
    return this.statementAt(this.find(keyword).end, this.bytes.length);
  }

  /** The text that precedes a keyword outside any parentheses. */
  textBefore(keyword: string): string {
    return this.bytes.toString('utf8', 0, this.find(keyword).start);
  }

  /** The statement inside the first parentheses. */
  enclosedStatement(): PlacedStatement {
    return this.statementAt(this.find('(').end, this.find(')').start);
  }

  /** The items of the list inside the first parentheses. An item may end in a line comment and its line break. */
  enclosedList(): string[] {
    const items: string[] = [];
    let start = this.find('(').end;
    const { end } = this.find(')');
    for (const token of this.atDepth(1)) {
      if (token.text !== ',' || token.start < start || token.end > end) continue;
      items.push(this.bytes.toString('utf8', start, token.start));
      start = token.end;
    }
    return [...items, this.bytes.toString('utf8', start, end - 1)];
  }

  /** Brackets count as lying outside what they enclose. */
  private *atDepth(wanted: number): Generator<ScanToken> {
    let depth = 0;
    for (const token of this.tokens) {
      if (token.text === ')' || token.text === ']') depth--;
      if (depth === wanted) yield token;
      if (token.text === '(' || token.text === '[') depth++;
    }
  }

  private find(text: string): ScanToken {
    for (const token of this.atDepth(0)) if (token.text.toUpperCase() === text) return token;
    throw new Error(`the statement has no ${text}`);
  }

  private statementAt(start: number, end: number): PlacedStatement {
    const offset = countCharacters(this.bytes.toString('utf8', 0, start));
    return { ...parseStatement(this.bytes.toString('utf8', start, end)), offset };
  }
}

/** Throws again an error about a part of a text, placed in the whole. `offset` characters precede the part. */
export function throwShifted(error: unknown, offset: number): never {
  const position = error instanceof SqlError ? error.diagnostics.position : undefined;
  throw error instanceof SqlError && position !== undefined ? error.at(position + offset) : error;
}

/** Throws again an error about text other than the statement that the client is running. */
export function throwUnplaced(error: unknown): never {
  throw error instanceof SqlError ? error.at(undefined) : error;
}

/** Throws at the first parameter of the statement, if it has any. */
export function refuseParameters({ text, tree }: Statement, code: string, message: (name: string) => string): void {
  if (!text.includes('$')) return;
  walk(tree, (node) => {
    if (!('ParamRef' in node)) return;
    const { number = 0, location = 0 } = node.ParamRef;
    throw new SqlError(code, message(`$${number}`), { position: positionAt(text, location) });
  });
}
