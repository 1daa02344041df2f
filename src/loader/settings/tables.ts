import iconv from 'iconv-lite';
import type { HadoopSettings } from '../../config/hadoop.js';
import { isIndexExpression } from '../../config/index-names.js';
import { filesIn } from '../../config/text-file.js';
import { InvalidValue, oneOf, readBoolean, readSetting } from '../../config/values.js';
import { readXml, type XmlElement } from '../../config/xml.js';
import { locate } from '../../hdfs/location.js';
import type { RowFormat } from '../contract.js';
import { periods, type Period } from '../periods.js';
import { readDefinitions, typedFields, type IndexDefinition } from './definitions.js';
import { EXAMPLES } from './examples.js';
import { requiredFile } from './required-file.js';

export interface TableSettings {
  /** As it was written. */
  readonly name: string;
  /** The name in lower case, as the cluster demands. */
  readonly index: string;
  readonly mode: 'full' | 'append' | 'periodic';
  /** Only in periodic mode. */
  readonly period?: Period;
  readonly input: string;
  readonly status: string;
  readonly failures: string;
  readonly format: RowFormat;
  readonly definition: IndexDefinition;
  /** What becomes of the rows of files that others have taken the place of. */
  readonly replacedFiles?: 'keep' | 'remove';
}

const elementNames = [
  'TableName',
  'InputPath',
  'Mode',
  'Period',
  'FieldSplit',
  'Fields',
  'IdField',
  'StatusConfig',
  'FailurePath',
  'Quote',
  'Header',
  'Encoding',
  'NullValue',
  'ReplacedFiles',
] as const;
type ElementName = (typeof elementNames)[number];

/** Leaves room in an index name's 255 bytes for what we add. */
const MAX_NAME_BYTES = 200;
const TRAILING_COMMAS = /,[\s,]*$/;

function readTableName(text: string): string {
  if (!isIndexExpression(text) || /[*\s\p{Cc}]/u.test(text) || Buffer.byteLength(text) > MAX_NAME_BYTES)
    throw new InvalidValue(
      `must suit an index: at most ${MAX_NAME_BYTES} bytes, no space or \\ / * ? " < > | , # : and no _ - + at the start`,
    );
  return text;
}

function readCharacter(text: string): string {
  const [, hex] = /^[\\/]u([\da-f]{4})$/i.exec(text) ?? [];
  const character = hex ? String.fromCharCode(parseInt(hex, 16)) : text.replace(/^[\\/]t$/, '\t');
  if (/^[^\r\n\p{Cs}]$/u.test(character)) return character;
  throw new InvalidValue(`must be one character, or \\t, or a code such as \\u0001, not ${JSON.stringify(text)}`);
}

function readEncoding(text: string): string | undefined {
  if (/^utf-?8$/i.test(text)) return undefined;
  // In the others, the byte of a line end may be part of a character.
  if (iconv.encodingExists(text) && !/^(utf.?(7|32)|ucs.?4|base64|hex|unicode)/i.test(text)) return text;
  throw new InvalidValue(`must be an encoding such as UTF-8, UTF-16, GBK or windows-1252, not ${JSON.stringify(text)}`);
}

/** The children of a `<table>`. An empty one counts as absent. */
class Elements {
  readonly #byName = new Map<ElementName, XmlElement>();

  constructor(private readonly table: XmlElement) {
    if (table.name.toLowerCase() !== 'table') throw new Error(`${table.place}: expected <table>, not <${table.name}>.`);
    for (const child of table.children) {
      const name = elementNames.find((known) => known.toLowerCase() === child.name.toLowerCase());
      if (!name) throw new Error(`${child.place}: unknown element <${child.name}>. Use ${elementNames.join(', ')}.`);
      if (this.#byName.has(name)) throw new Error(`${child.place}: ${name} is given twice. Remove one of them.`);
      this.#byName.set(name, child);
    }
  }

  optional<Value>(name: ElementName, read: (text: string) => Value): Value | undefined {
    const { text = '', place } = this.#byName.get(name) ?? {};
    // A space or a tab is a fine delimiter.
    const given = name === 'FieldSplit' && text.length === 1 ? text : text.trim();
    return given === '' ? undefined : readSetting(`${place}: ${name}`, given, () => read(given));
  }

  required<Value>(name: ElementName, read: (text: string) => Value): Value {
    const value = this.optional(name, read);
    if (value === undefined) throw new Error(`${this.table.place}: this table needs a <${name}>.`);
    return value;
  }
}

function formatOf(elements: Elements, definition: IndexDefinition): RowFormat {
  const fields = elements.required('Fields', (text) => typedFields(text.replace(TRAILING_COMMAS, ''), definition));
  const delimiter = elements.required('FieldSplit', readCharacter);
  const quote = elements.optional('Quote', (text) => {
    if (/^none$/i.test(text)) return null;
    const character = readCharacter(text);
    if (character !== delimiter && Buffer.byteLength(character + delimiter) === 2) return character;
    throw new InvalidValue('and FieldSplit must be two different ASCII characters');
  });
  return {
    fields,
    delimiter,
    quote: quote ?? undefined,
    hasLiteralQuotes: quote === null || undefined,
    trailingDelimiters: TRAILING_COMMAS.exec(elements.required('Fields', String))?.[0].match(/,/g)?.length,
    hasHeader: elements.optional('Header', readBoolean) ?? false,
    encoding: elements.optional('Encoding', readEncoding),
    nullValue: elements.optional('NullValue', String),
    idField: elements.optional('IdField', (text) => {
      if (fields.some(({ name }) => name === text)) return text;
      throw new InvalidValue(`must be one of Fields, not ${JSON.stringify(text)}`);
    }),
  };
}

function tableOf(
  element: XmlElement,
  definitions: ReadonlyMap<string, IndexDefinition>,
  hadoop: HadoopSettings,
): TableSettings {
  const readUrl = (text: string): string => {
    try {
      locate(text, hadoop);
      return text;
    } catch (error) {
      throw new InvalidValue(`cannot be used: ${(error as Error).message}`);
    }
  };
  const elements = new Elements(element);
  const name = elements.required('TableName', readTableName);
  const index = name.toLowerCase();
  const definition = definitions.get(index);
  if (!definition)
    throw new Error(
      `${element.place}: createIndex.properties has no line for the table ${name}. Add ${name}={"mappings": ...}.`,
    );
  const mode = elements.required('Mode', oneOf('full', 'append', 'periodic'));
  const input = elements.required('InputPath', readUrl);
  const own = `${input.replace(/\/+$/, '')}/_elastigres/${index}`;
  return {
    name,
    index,
    mode,
    period: mode === 'periodic' ? elements.required('Period', oneOf(...periods)) : undefined,
    input,
    status: elements.optional('StatusConfig', readUrl) ?? `${own}/status`,
    failures: elements.optional('FailurePath', readUrl) ?? `${own}/failures`,
    format: formatOf(elements, definition),
    definition,
    replacedFiles: elements.optional('ReplacedFiles', oneOf('keep', 'remove')),
  };
}

/** Two tables with one status would each skip the other's dates, and a status in the input would pass for data. */
function requireApart(tables: readonly TableSettings[], hadoop: HadoopSettings): void {
  const placeOf = (url: string): string => JSON.stringify(locate(url, hadoop));
  const taken = new Map(tables.map(({ input, name }) => [placeOf(input), `the InputPath of ${name}`]));
  for (const table of tables) {
    if (tables.find(({ index }) => index === table.index) !== table)
      throw new Error(`the table ${table.name} is described twice. Remove one of them.`);
    const owner = taken.get(placeOf(table.status));
    if (owner) throw new Error(`the StatusConfig of ${table.name} is also ${owner}. Give it a directory of its own.`);
    taken.set(placeOf(table.status), `that of ${table.name}`);
  }
}

export function readTables(directory: string, hadoop: HadoopSettings): TableSettings[] {
  const definitions = readDefinitions(requiredFile(directory, 'createIndex.properties', 'second', 'tableConf'));
  const tables = filesIn(directory, '.xml')
    .map(readXml)
    .flatMap((root) => (root.name.toLowerCase() !== 'table' && root.children.length > 0 ? root.children : [root]))
    .map((element) => tableOf(element, definitions, hadoop));
  if (tables.length === 0)
    throw new Error(`${directory} has no .xml file that describes a table. Copy one from ${EXAMPLES}/tableConf.`);
  requireApart(tables, hadoop);
  return tables;
}
