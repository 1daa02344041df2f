import { parseXml, XmlElement as ParsedElement, XmlError, XmlText } from '@rgrove/parse-xml';
import { readTextFile } from './text-file.js';

export interface XmlElement {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string>>;
  /** The element's own text, untrimmed, with entities and CDATA resolved. */
  readonly text: string;
  readonly children: readonly XmlElement[];
  /** `FILE:LINE`, to start an error message with. */
  readonly place: string;
}

/** Reads an XML file and returns its root element. Entities that the file itself declares are refused. */
export function readXml(file: string): XmlElement {
  const source = readTextFile(file);
  // Elements are visited in the order of the file, so the lines are counted once.
  let line = 1;
  let counted = 0;
  const convert = ({ name, attributes, children, start }: ParsedElement): XmlElement => {
    for (; counted < start; counted++) if (source[counted] === '\n') line++;
    return {
      name,
      attributes,
      place: `${file}:${line}`,
      text: children.map((child) => (child instanceof XmlText ? child.text : '')).join(''),
      children: children.filter((child) => child instanceof ParsedElement).map(convert),
    };
  };
  try {
    return convert(parseXml(source, { includeOffsets: true }).root!);
  } catch (error) {
    if (error instanceof RangeError) throw new Error(`${file}: its elements are nested too deeply.`);
    if (!(error instanceof XmlError)) throw error;
    // The rest of the message quotes the file, which may hold a password.
    throw new Error(`${file}:${error.line}: not well-formed XML: ${error.message.replace(/(:| \(line \d).*/s, '')}.`);
  }
}
