/** Reading on would lose or misread rows, so the table fails until the file or its settings are mended. */
export class UnreadableFile extends Error {
  constructor(path: string, problem: string) {
    super(`cannot read ${path}: ${problem}`);
  }
}

const signatures: readonly (readonly [hex: RegExp, problem: string])[] = [
  [/^fffe/, 'it is UTF-16, as a spreadsheet\'s "Unicode text" is. Set Encoding to UTF-16'],
  [/^feff/, 'it is UTF-16BE. Say so in Encoding'],
  [/^efbfbe/, 'it has the other byte order. Set Encoding to UTF-16BE or UTF-16LE'],
  [/^1f8b08/, 'it is gzip, but its name does not end in .gz'],
  [/^(504b0304|d0cf11e0)/, 'it is a workbook or a zip archive. Save its rows as CSV'],
  [/^(425a683.3141|28b52ffd|fd377a585a|04224d18|894c5a4f)/, 'it is compressed, and not with gzip'],
  [/^(5041523115|4f626a01|53455106|4f5243(0[0-8]|1.))/, 'it is a Parquet, Avro, sequence or ORC file, not text'],
];

/** Says why a file that starts so is not delimited text. Read as rows, it would be set aside in pieces. */
export function otherFormat(firstLine: Buffer): string | undefined {
  const hex = firstLine.toString('hex', 0, 8);
  return signatures.find(([signature]) => signature.test(hex))?.[1];
}
