import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

type Settings = Record<string, string | number | boolean | undefined>;

const given = (settings: Settings) => Object.entries(settings).filter(([, value]) => value !== undefined);

/** Writes basicConf/ and tableConf/ in a directory. Each table has the same definition. */
export function writeConf(directory: string, parameters: Settings, definition: object, ...tables: Settings[]) {
  for (const name of ['basicConf', 'tableConf']) mkdirSync(join(directory, name), { recursive: true });
  const write = (path: string, lines: string[]) => writeFileSync(join(directory, path), `${lines.join('\n')}\n`);
  write(
    'basicConf/esParams.properties',
    given(parameters).map(([key, value]) => `${key}=${value}`),
  );
  write(
    'tableConf/createIndex.properties',
    tables.map(({ TableName }) => `${TableName}=${JSON.stringify(definition)}`),
  );
  for (const [number, table] of tables.entries()) {
    const elements = given(table).map(([name, value]) => `  <${name}>${value}</${name}>`);
    write(`tableConf/${number}.xml`, ['<table>', ...elements, '</table>']);
  }
}
