import { join } from 'node:path';
import { filesIn, readTextFile } from '../config/text-file.js';
import { SqlError } from '../sql/error.js';
import { isSystemSchema } from '../sql/names.js';
import { parseScript, positionAt, type PlacedStatement } from '../sql/parser.js';
import { readViewStatement, type View } from '../sql/view.js';

function readViewFile(file: string, defaultSchema: string): View[] {
  // A line break inside a string must not depend on the editor.
  const script = readTextFile(file).replaceAll('\r\n', '\n');
  const placeOf = (position: number): string =>
    `${file}:${Array.from(script).slice(0, position).join('').split('\n').length}`;
  let origin = file;
  const readView = ({ text, tree, offset }: PlacedStatement): View => {
    const node = 'ViewStmt' in tree ? tree.ViewStmt : undefined;
    origin = placeOf(offset + (node ? positionAt(text, node.view!.location ?? 0) : text.search(/\S/) + 1));
    if (!node) throw new Error('only CREATE VIEW statements may stand here');
    const { schemaname: schema = defaultSchema, relpersistence } = node.view!;
    if (relpersistence === 't' || isSystemSchema(schema))
      throw new Error("a view in a file can be neither temporary nor in one of PostgreSQL's own schemas");
    return { ...readViewStatement(node, text), schema, origin };
  };
  try {
    return parseScript(script).map(readView);
  } catch (error) {
    const position = error instanceof SqlError && origin === file ? error.diagnostics.position : undefined;
    throw new Error(`${position ? placeOf(position - 1) : origin}: ${(error as Error).message}.`);
  }
}

/** The views in `views/*.sql` under a configuration directory. */
export function readViewFiles(configDirectory: string, defaultSchema: string): View[] {
  return filesIn(join(configDirectory, 'views'), '.sql').flatMap((file) => readViewFile(file, defaultSchema));
}
