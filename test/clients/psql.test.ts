import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { eventually } from '../support/processes.js';
import { compareProgram, connected, elastigresUrl, endlessQuery, runProgram } from './support/compare.js';
import { environmentFor } from './support/environment.js';

const all = 'SELECT * FROM things ORDER BY id';

// Our tables belong to the engine's own role, and store nothing.
const withoutOwnersAndStorage = (output: string) =>
  output.replace(/(?<=\|table\|)\w+$/gm, '').replace(/\|(plain|main|extended)\|/g, '||');

function psql(scripts: Record<string, string>) {
  const input = Object.entries(scripts).map(
    ([name, script]) => `\\echo '## ${name.replaceAll('\\', '\\\\')}'\n${script}\n`,
  );
  const command = ['sh', '-c', 'exec psql --no-psqlrc --no-align 2>&1'];
  return (url: string) => runProgram(command, url, { input: input.join('') }).then(withoutOwnersAndStorage);
}

// Taken from psql's own help, so that none is left out.
const help = await runProgram(['psql', '--help=commands'], elastigresUrl());
const informational = /^Informational\n(.*?)\n\n/ms.exec(help)![1]!;
const listings = [...new Set(informational.match(/(?<=^ {2}\\)(d[a-zA-Z]*|l|z)\b/gm))];

test('psql lists its describe commands', () => assert.ok(listings.length > 40, listings.join()));

function formsOf(command: string) {
  const usage = informational.split('\n').filter((line) => new RegExp(`^  \\\\${command}\\b`).test(line));
  const modifiers = usage
    .map((line) =>
      line
        .trim()
        .split(' ')[0]!
        .slice(command.length + 1),
    )
    .join('');
  const [system, verbose] = ['S', '+'].map((modifier) => (modifiers.includes(modifier) ? modifier : ''));
  const forms = ['', `${verbose}`, ' things', `${system}${verbose} inet`];
  return Object.fromEntries(forms.map((form) => [command + form, `\\${command}${form}`]));
}

// Their rows depend on the server's version, or name owners and sizes.
for (const command of listings) {
  test(`psql: \\${command} runs in each form`, async () => {
    const output = await psql(formsOf(command))(elastigresUrl());
    assert.doesNotMatch(output, /ERROR|error:|invalid command|^!!/m);
    assert.match(output, /\(\d+ rows?\)|Did not find|List of /);
  });
}

const commands = [
  '\\d things',
  '\\d+ things',
  '\\d public.thing?',
  '\\d missing',
  '\\dt',
  '\\d',
  '\\dv',
  '\\di',
  '\\dE',
  '\\dn',
  '\\df',
  '\\df date_bin',
  '\\dT inet',
  '\\sf pg_catalog.lpad(text, integer)',
  '\\sv pg_catalog.pg_tables',
];

await compareProgram(
  'psql',
  psql({
    ...Object.fromEntries(commands.map((command) => [command, command])),
    'every type': `${all};`,
    'an error points into the statement': "SELECT 'é', nme\nFROM things;",
    '\\copy a query': `\\copy (${all}) to stdout`,
    '\\copy as CSV': `\\copy (${all}) to stdout with (format csv, header, force_quote *)`,
    '\\copy a table': "\\copy things (id, name, at) to program 'sort -n' csv",
    FETCH_COUNT: `\\set FETCH_COUNT 7\n${all};\n\\unset FETCH_COUNT`,
    '\\bind': "SELECT * FROM things WHERE id < $1 AND at > $2 ORDER BY id \\bind 9 '2026-01-01' \\g",
    '\\parse': 'SELECT name FROM things WHERE id = $1 \\parse one\n\\bind_named one 4 \\g\n\\close_prepared one',
    '\\gdesc': 'SELECT *, id / 2.0 AS half FROM things \\gdesc',
    '\\gset': 'SELECT max(id) AS last FROM things \\gset\nSELECT name FROM things WHERE id = :last;',
    '\\crosstabview': 'SELECT name, flag, count(*) FROM things GROUP BY 1, 2 ORDER BY 1, 2 \\crosstabview',
    pipeline: `\\startpipeline\n${all} LIMIT 1;\nSELECT 1 / 0;\nSELECT 2;\n\\syncpipeline\nSELECT 3;\n\\endpipeline`,
    ON_ERROR_ROLLBACK: '\\set ON_ERROR_ROLLBACK on\nBEGIN;\nSELECT 1 / 0;\nSELECT count(*) FROM things;\nCOMMIT;',
    '\\encoding': '\\encoding LATIN1\nSELECT name FROM things WHERE id = 1;\n\\encoding UTF8',
  }),
);

test('psql: Ctrl-C cancels the statement', { timeout: 600_000 }, async () => {
  const child = spawn('psql', ['--no-psqlrc', `--command=${endlessQuery}`], {
    env: environmentFor(elastigresUrl()),
  });
  const running = "SELECT FROM pg_stat_activity WHERE application_name = 'psql' AND query = $1";
  await connected(elastigresUrl(), (watcher) =>
    eventually(async () => (await watcher.query(running, [endlessQuery])).rowCount),
  );
  child.kill('SIGINT');
  assert.match(await text(child.stderr), /ERROR: {2}canceling statement due to user request/);
});
