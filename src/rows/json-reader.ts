import { Char } from './ascii.js';
import type { Fragment } from './hit-paths.js';
import type { HitWalker } from './hit-walker.js';
import type { ValueSink, ValueSource } from './values.js';

/** The escapes that jsonb refuses: NUL and surrogates, which it takes only in pairs. */
const DOUBTFUL_ESCAPE = /\\u(?:0000|d[89a-f])/i;
const NOTHING = /^(?:null|\[\s*\])$/;
/** A point or a vector, whose numbers belong together. */
const NUMBERS = /^\[\s*[-\d]/;

const startsValue = (byte: number): boolean => byte > Char.space && byte !== Char.closeBracket;

/** Reads a field as the JSON that the source holds, in a form that jsonb accepts. */
export class JsonReader implements ValueSource {
  private readonly fragments: readonly Fragment[];

  constructor(
    private readonly walker: HitWalker,
    path: readonly string[],
  ) {
    this.fragments = walker.fragmentsAt(path);
  }

  count(): number {
    return Math.min(this.fragments.length, 1);
  }

  emit(_index: number, sink: ValueSink): boolean {
    const { bytes, view } = this.walker;
    const { start, end, isClean, member } = this.fragments[0]!;
    const mayBeNothing =
      bytes[start] === Char.n || (bytes[start] === Char.openBracket && !startsValue(bytes[start + 1]!));
    if (this.fragments.length === 1 && isClean && member === undefined && !mayBeNothing) {
      sink.utf8(view, start, end);
      return true;
    }
    const json = assemble(bytes, this.fragments);
    if (json !== undefined) sink.string(json);
    return json !== undefined;
  }
}

/** Joins the members that one object spreads over dotted keys, and makes an array of what several objects hold. */
function assemble(bytes: Buffer, fragments: readonly Fragment[]): string | undefined {
  const values: string[] = [];
  const objectOfElement = new Map<number, number>();
  for (const { start, end, isClean, member, element } of fragments) {
    let json = bytes.toString('utf8', start, end);
    if (member !== undefined) json = `{${JSON.stringify(member)}:${json}}`;
    if (!isClean || member !== undefined) json = clean(json);
    if (NOTHING.test(json)) continue;
    const isObject = json.startsWith('{');
    const earlier = isObject ? objectOfElement.get(element) : undefined;
    if (earlier !== undefined) values[earlier] = `{${[values[earlier]!, json].map(inside).filter(Boolean).join(',')}}`;
    else if (isObject) objectOfElement.set(element, values.push(json) - 1);
    else values.push(json);
  }
  if (values.length < 2) return values[0];
  return `[${values.map((json) => (json.startsWith('[') && !NUMBERS.test(json) ? inside(json) : json)).join(',')}]`;
}

function inside(container: string): string {
  return container.slice(1, -1).trim();
}

/** Drops comments and mends strings. One expression for a whole string would overflow the stack on a long one. */
function clean(json: string): string {
  const opening = /"|\/\*[^]*?\*\/|\/\/.*?(?=[\n\r])/gs;
  let result = '';
  let end = 0;
  for (let match; (match = opening.exec(json)); opening.lastIndex = end) {
    result += json.slice(end, match.index);
    end = opening.lastIndex;
    if (match[0] === '"') {
      while (json[end] !== '"') end += json[end] === '\\' ? 2 : 1;
      result += cleanString(json.slice(match.index, ++end));
    } else result += ' ';
  }
  return result + json.slice(end);
}

function cleanString(token: string): string {
  if (!DOUBTFUL_ESCAPE.test(token)) return token;
  return JSON.stringify((JSON.parse(token) as string).replace(/[\0\p{Surrogate}]/gu, '\ufffd'));
}
