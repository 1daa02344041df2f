/** Reads LIKE patterns and regular expressions into one form. */

export const ANY_TEXT = 0;
export const ANY_CHARACTER = 1;

/** Literal characters, and LIKE's two wildcards. */
export type Pattern = readonly (string | typeof ANY_TEXT | typeof ANY_CHARACTER)[];

/** The texts that match one of the patterns. */
export interface Patterns {
  readonly alternatives: readonly Pattern[];
  readonly ignoresCase: boolean;
  /** They may match more than what they were read from. */
  readonly isLoose?: boolean;
}

/** Undefined for a pattern that ends in its escape character, which is an error. */
function readLike(like: string): Pattern | undefined {
  const parts = like.match(/\\.|./gsu) ?? [];
  if (parts.at(-1) === '\\') return undefined;
  return parts.map((part) => (part === '%' ? ANY_TEXT : part === '_' ? ANY_CHARACTER : part.replace(/^\\/, '')));
}

/** A pattern that may still have anchors. */
type Sequence = readonly (Pattern[number] | typeof START | typeof END)[];
const START = 2;
const END = 3;
const MAX_ALTERNATIVES = 100;
const MAX_REGEX_LENGTH = 2000;
const TOKENS = /\[(?:\^\]|\]|(?!\^?\]))(?:\[:\w+:\]|\\.|[^[\]\\])*\]|\\.|\(\?:|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gsu;
const QUANTIFIER = /^([*+?]|\{\d)/;
const SYMBOLS: Record<string, Sequence[number]> = { '^': START, $: END, '.': ANY_CHARACTER };

/** Writes out a regular expression's alternatives. What a pattern cannot say becomes "any text". */
class RegexReader {
  isLoose = false;
  readonly #tokens: string[];

  constructor(regex: string) {
    this.#tokens = (regex.match(TOKENS) ?? []).reverse();
  }

  read(): Sequence[] | undefined {
    const sequences = this.#alternatives();
    return this.#tokens.length === 0 ? sequences : undefined;
  }

  #alternatives(): Sequence[] | undefined {
    const finished: Sequence[] = [];
    let open: Sequence[] = [[]];
    while (this.#tokens.length > 0 && this.#tokens.at(-1) !== ')') {
      const token = this.#tokens.pop()!;
      if (token === '|') finished.push(...open);
      const next = token === '|' ? [[]] : this.#repeated(token);
      if (!next || finished.length + open.length * next.length > MAX_ALTERNATIVES) return undefined;
      open = token === '|' ? next : open.flatMap((head) => next.map((tail) => [...head, ...tail]));
    }
    return [...finished, ...open];
  }

  #repeated(token: string): Sequence[] | undefined {
    const atom = this.#atom(token);
    if (!atom || !QUANTIFIER.test(this.#tokens.at(-1) ?? '')) return atom;
    const quantifier = this.#tokens.pop()!;
    this.isLoose ||= token !== '.' || !/^[*+]/.test(quantifier);
    return quantifier.startsWith('+') ? atom.map((once) => [...once, ANY_TEXT]) : [[ANY_TEXT]];
  }

  #atom(token: string): Sequence[] | undefined {
    if (token === '(' || token === '(?:') {
      const group = this.#alternatives();
      return this.#tokens.pop() === ')' ? group : undefined;
    }
    if (/^(\[.+|\\[dDsSwWmMyY])$/s.test(token)) {
      this.isLoose = true;
      return [[ANY_TEXT]];
    }
    if (/^\\[ -/:-@[-`{-~]$/.test(token)) return [[token[1]!]];
    return /^[\\[{*+?]/.test(token) ? undefined : [[SYMBOLS[token] ?? token]];
  }
}

function anchored(sequence: Sequence): Pattern | undefined {
  const head = sequence[0] === START ? sequence.slice(1) : ([ANY_TEXT, ...sequence] as const);
  const whole = head.at(-1) === END ? head.slice(0, -1) : ([...head, ANY_TEXT] as const);
  return whole.includes(START) || whole.includes(END) ? undefined : (whole as Pattern);
}

function readRegex(text: string, ignoresCase: boolean): Patterns | undefined {
  if (text.length > MAX_REGEX_LENGTH) return undefined;
  const regex = text.replace(/^\(\?i\)/, '');
  const reader = new RegexReader(regex);
  const alternatives = reader.read()?.map(anchored);
  return alternatives?.every((pattern) => pattern !== undefined)
    ? { alternatives, ignoresCase: ignoresCase || regex !== text, isLoose: reader.isLoose }
    : undefined;
}

export function isPatternOperator(operator: string): boolean {
  return ['~~', '~~*', '~', '~*', '^@'].includes(operator);
}

export function readPatterns(operator: string, text: string): Patterns | undefined {
  const ignoresCase = operator.endsWith('*');
  if (operator === '~' || operator === '~*') return readRegex(text, ignoresCase);
  const pattern: Pattern | undefined = operator === '^@' ? [...Array.from(text), ANY_TEXT] : readLike(text);
  return pattern && { alternatives: [pattern], ignoresCase };
}
