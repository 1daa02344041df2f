// Which lines of a file are rows, and whether a row has the cells that it should.
import { Char } from '../../rows/ascii.js';
import type { RowFormat } from '../contract.js';
import type { Cells } from './cells.js';
import { UnreadableFile } from './other-formats.js';

const { quote: QUOTE } = Char;
const LOWER_CASE_BIT = 0x20;
const USUAL_DELIMITERS = ['\t', ';', ',', '|', '\x01'];
const ON_QUOTES = 'Set Quote to " to read quotes as CSV does, or to none if they are part of the text';
/** Only a writer of CSV doubles each quote inside a quoted cell. */
const DOUBLED_QUOTES = /^"[^"]*(""[^"]*)+"$/;

/** `Order ID` heads the column order_id. */
const bare = (name: string): string => name.toLowerCase().replaceAll(/[\s_"-]/g, '');
const asSetting = (character: string): string => JSON.stringify(character).slice(1, -1);

export class Layout {
  /** Whether the file's first row, which may be a header, has been seen. */
  isKnown = false;
  /** About rows that were loaded, but perhaps not as they were meant. */
  warning: string | undefined;

  readonly #names: readonly string[];
  readonly #firstName: Buffer;
  readonly #doubtsQuotes: boolean;
  /** Cells in a row. Those beyond the fields are empty, as in a file that ends each row with a delimiter. */
  #width = 0;
  #path = '';

  /** Each method looks at the row that `cells` has just split. */
  constructor(
    private readonly format: RowFormat,
    private readonly cells: Cells,
  ) {
    this.#names = format.fields.map(({ name }) => bare(name));
    this.#firstName = Buffer.from(format.fields[0]!.name);
    this.#doubtsQuotes = format.quote === undefined && !format.hasLiteralQuotes;
  }

  open(path: string): void {
    this.isKnown = false;
    this.#width = this.#names.length + (this.format.trailingDelimiters ?? 0);
    this.#path = path;
  }

  isBlank(): boolean {
    const { cells } = this;
    return cells.filled === 0 || (cells.count === 1 && this.#names.length > 1 && cells.text(0).trim() === '');
  }

  /** Throws if the line shows that the whole file would be misread. */
  isHeading(bytes: Buffer, start: number, end: number): boolean {
    if (this.isKnown) return this.#mayRepeatFields() && this.#repeatsFields();
    if (this.#isSeparatorLine(bytes.toString('utf8', start, Math.min(end, start + 1024)))) return true;
    this.isKnown = true;
    const { cells, format } = this;
    if (!this.#repeatsFields()) {
      this.#requireOrder();
      if (!format.hasHeader) return false;
    }
    if (this.#doubtsQuotes && this.#isQuoted(0)) this.#refuse(`its header is in quotes. ${ON_QUOTES}`);
    if (cells.filled === this.#names.length) this.#width = cells.count;
    return true;
  }

  problem(): string | undefined {
    const { count, filled } = this.cells;
    if (count !== this.#width || filled > this.#names.length) return this.#countProblem();
    return this.#doubtsQuotes ? this.#quoteProblem() : undefined;
  }

  #refuse(problem: string): never {
    throw new UnreadableFile(this.#path, problem);
  }

  /** Excel's way to name the delimiter. */
  #isSeparatorLine(line: string): boolean {
    const [, named] = /^"?sep=(.)"?[\t,;]*$/iu.exec(line) ?? [];
    if (named === undefined || named === this.format.delimiter) return named !== undefined;
    return this.#refuse(`it starts with sep=${asSetting(named)} but FieldSplit is ${asSetting(this.format.delimiter)}`);
  }

  /** Files that were joined repeat their header. This is quick enough to ask of each row. */
  #mayRepeatFields(): boolean {
    const { bytes, starts, ends } = this.cells;
    const name = this.#firstName;
    return ends[0]! - starts[0]! === name.length && ((bytes[starts[0]!]! ^ name[0]!) & ~LOWER_CASE_BIT) === 0;
  }

  #repeatsFields(): boolean {
    const { cells } = this;
    const names = this.#names;
    return (
      names.length > 1 && cells.filled === names.length && names.every((name, at) => bare(cells.text(at)) === name)
    );
  }

  #requireOrder(): void {
    const { cells, format } = this;
    const names = this.#names;
    if (cells.filled !== names.length) return;
    const found = names.map((_, at) => cells.text(at).trim());
    const misplaced = found.map(bare).filter((name, at) => name !== names[at] && names.includes(name));
    if (misplaced.length < 2 || !(format.hasHeader || names.every((name) => found.map(bare).includes(name)))) return;
    this.#refuse(
      `its header has the order ${found.join()}, but Fields has ${format.fields.map(({ name }) => name).join()}`,
    );
  }

  #isQuoted(position: number): boolean {
    const { bytes, starts, ends } = this.cells;
    return (
      bytes[starts[position]!] === QUOTE &&
      ends[position]! - starts[position]! > 1 &&
      bytes[ends[position]! - 1] === QUOTE
    );
  }

  /** Logs have quotes that are text, so a row is only held back where they are surely those of CSV. */
  #quoteProblem(): string | undefined {
    const { cells } = this;
    let quoted = 0;
    for (let position = 0; position < cells.filled; position++) {
      if (!this.#isQuoted(position)) continue;
      if (DOUBLED_QUOTES.test(cells.text(position))) return `cell ${position + 1} is quoted as in CSV. ${ON_QUOTES}`;
      quoted++;
    }
    if (quoted > 1 && quoted === cells.filled) return `each cell is in quotes. ${ON_QUOTES}`;
    if (quoted > 0) this.warning ??= `some cells are in quotes, which were kept. ${ON_QUOTES}`;
    return undefined;
  }

  #countProblem(): string {
    const { count } = this.cells;
    const fields = this.#names.length;
    const unnamed = this.#width > fields ? `, and ${this.#width - fields} more must follow empty` : '';
    const problem = `the row has ${count} ${count === 1 ? 'cell' : 'cells'}, but Fields names ${fields}${unnamed}`;
    const advice = this.#countAdvice();
    return advice ? `${problem}. ${advice}` : problem;
  }

  #countAdvice(): string | undefined {
    const { cells, format } = this;
    const fields = this.#names.length;
    const texts = Array.from({ length: Math.min(cells.count, fields) }, (_, at) => cells.text(at));
    const line = texts.join(format.delimiter);
    const other = USUAL_DELIMITERS.find((usual) => usual !== format.delimiter && line.split(usual).length >= fields);
    if (cells.count < fields && other) return `If its delimiter is ${asSetting(other)} then say so in FieldSplit`;
    if (this.#doubtsQuotes && texts.some((text) => text.startsWith('"'))) return ON_QUOTES;
    if (cells.count > this.#width && cells.filled <= fields)
      return 'If each row ends with a delimiter, end Fields with a comma too';
    return cells.count === 1 ? 'Check FieldSplit' : undefined;
  }
}
