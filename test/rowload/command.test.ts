import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { Report } from '#src/loader/report.js';
import { readBasicSettings } from '#src/loader/settings/basic.js';
import { readTables } from '#src/loader/settings/tables.js';
import { reservePort } from '#src/local/port.js';
import { eventually } from '../support/processes.js';
import { clusterUrl } from '../support/services.js';
import { writeConf } from './conf.js';
import { newDirectory, rowsOf, Site } from './support.js';

const definition = { mappings: { properties: { n: { type: 'long' }, word: { type: 'keyword' } } } };
const table = { TableName: 'T', InputPath: 'file:///in', Mode: 'append', FieldSplit: ',', Fields: 'n, word' };

function read(parameters: object, tables: object[], mapping: object = definition) {
  const directory = newDirectory();
  writeConf(directory, { EsNodes: 'a:9200', ...parameters }, mapping, ...tables.map((own) => ({ ...table, ...own })));
  const basic = readBasicSettings(join(directory, 'basicConf'));
  return { basic, tables: readTables(join(directory, 'tableConf'), basic.hadoop) };
}

test('a tab has several spellings', () => {
  for (const FieldSplit of ['\t', '/t', '\\t', '\\u0009', '&#9;', '\n \\t\n'])
    assert.equal(read({}, [{ FieldSplit }]).tables[0].format.delimiter, '\t');
});

test('empty settings mean their defaults', () => {
  const parameters = { EsNodes: 'a:9200, b', principal: '', inputFileSize: '', batch: '', securityMode: 'FALSE' };
  const { basic, tables } = read(parameters, [{ IdField: '', Period: '', StatusConfig: ' ' }]);
  assert.deepEqual([basic.cluster.nodes, basic.jobSize], [['http://a:9200', 'http://b:9200'], Infinity]);
  assert.deepEqual([tables[0].index, tables[0].status], ['t', 'file:///in/_elastigres/t/status']);
});

test('Fields may end with a comma, and Quote may be none', () => {
  const [{ format }] = read({}, [{ Fields: 'n, word,\n', Quote: 'None' }]).tables;
  assert.deepEqual([format.fields.length, format.trailingDelimiters], [2, 1]);
  assert.deepEqual([format.quote, format.hasLiteralQuotes], [undefined, true]);
});

test('types come from nested and from old, typed mappings', () => {
  const properties = { a: { properties: { b: { type: 'short' } } }, d: { type: 'date', format: 'epoch_second' } };
  const [{ format, definition }] = read({}, [{ Fields: 'a.b,d' }], { mappings: { doc: { properties } } }).tables;
  assert.deepEqual(definition, { mappings: { properties } });
  assert.deepEqual(
    format.fields.map(({ kind }) => kind),
    ['integer', 'string'],
  );
});

const mistakes: [RegExp, object[], object?][] = [
  [/0\.xml:6: Fields names "Word", which the mapping .* lacks\. It has word/, [{ Fields: 'n,Word' }]],
  [/0\.xml:3: InputPath cannot be used: "data" is neither an absolute path/, [{ InputPath: 'data' }]],
  [/Fields has no name in place 2/, [{ Fields: 'n,,word' }]],
  [/Fields names n twice/, [{ Fields: 'n,n' }]],
  [/IdField must be one of Fields/, [{ IdField: 'id' }]],
  [/needs a <Period>/, [{ Mode: 'periodic' }]],
  [/FieldSplit must be one character/, [{ FieldSplit: '||' }]],
  [/TableName must suit an index/, [{ TableName: 'a*' }]],
  [/unknown element <Delimiter>/, [{ Delimiter: ',' }]],
  [/Encoding must be an encoding/, [{ Encoding: 'klingon' }]],
  [/is defined twice/, [{}, { TableName: 't' }]],
  [/StatusConfig of T is also the InputPath/, [{ StatusConfig: 'file:///in/' }]],
  [/StatusConfig of U is also that of T/, [{ StatusConfig: '/s' }, { TableName: 'U', StatusConfig: 'file:///s' }]],
  [/EsNodes must name the cluster/, [{}], { EsNodes: '' }],
  [/batch must be a whole number/, [{}], { batch: 0 }],
  [/Kerberos needs a principal/, [{}], { securityMode: true }],
];
for (const [message, tables, parameters = {}] of mistakes)
  test(`refuses: ${message.source}`, () => assert.throws(() => read(parameters, tables), message));

test('the shipped examples read the same as Windows saves them, and UTF-16 is named', () => {
  const directory = newDirectory();
  const saveAs = (encode: (text: string) => string | Buffer, only = /\.(xml|properties)$/) => {
    cpSync('etc/loader', directory, { recursive: true });
    for (const name of readdirSync(directory, { recursive: true, encoding: 'utf8' }).filter((name) => only.test(name)))
      writeFileSync(join(directory, name), encode(readFileSync(join(directory, name), 'utf8')));
    const basic = readBasicSettings(join(directory, 'basicConf'));
    return { basic, tables: readTables(join(directory, 'tableConf'), basic.hadoop) };
  };
  const clean = saveAs(String);
  assert.deepEqual(clean.tables.map(({ mode }) => mode).sort(), ['append', 'full', 'periodic']);
  for (const lineEnd of ['\r\n', '\r'])
    assert.deepEqual(
      saveAs((text) => `\ufeff${text.replaceAll('\n', lineEnd)}`),
      clean,
    );
  for (const only of [/esParams/, /core-site/, /createIndex/, /orders\.xml/])
    assert.throws(() => saveAs((text) => Buffer.from(`\ufeff${text}`, 'utf16le'), only), /Save it as UTF-8/);
});

test('a copy of the examples loads its own rows', async (t) => {
  const site = new Site(t);
  for (const name of ['basicConf', 'tableConf']) await site.remove(name);
  cpSync('etc/loader', site.directory, { recursive: true });
  const edit = (name: string, change: (text: string) => string) =>
    writeFileSync(site.pathOf(name), change(readFileSync(site.pathOf(name), 'utf8')));
  edit('basicConf/esParams.properties', (text) => `${text.replace(/^EsNodes=.*/m, '')}EsNodes=${clusterUrl()}\n`);
  for (const name of readdirSync(site.pathOf('tableConf')))
    edit(`tableConf/${name}`, (text) => text.replaceAll(/\b(CUSTOMERS|ORDERS|WEBLOGS)\b/g, `${site.name}$1`));
  const { status, stderr } = await site.command(['load', 'basicConf', 'tableConf', '--log-format', 'json']).ended;
  assert.equal(status, 0, stderr);
  for (const line of stderr.trimEnd().split('\n')) assert.equal(JSON.parse(line).level, 'info');
  assert.equal((await site.documents(`${site.name}*`)).length, 6);
});

test('a load that cannot start says what to do', async (t) => {
  const site = new Site(t, { parameters: { EsNodes: `127.0.0.1:${await reservePort()}` } });
  await site.put({ '20190101/a': rowsOf([1]) });
  assert.match(await site.load(1), /no answer from the cluster.*correct EsNodes/);
  assert.throws(() => readBasicSettings(site.pathOf('tableConf')), /first argument is the basicConf .* a copy of /);
  assert.throws(() => new Report(site.pathOf('in/20190101/a/log')), /cannot write the log .*Start in a directory/);
});

test("credentials come from this file, or from the server's", () => {
  const login = { 'elasticsearch.auth.user': 'u', 'elasticsearch.auth.password': 'p' };
  assert.equal(read(login, [{}]).basic.cluster.authorization, `Basic ${btoa('u:p')}`);
  const directory = newDirectory();
  writeConf(directory, {}, {});
  mkdirSync(join(directory, 'catalog'));
  const lines = ['elasticsearch.host=es', 'elasticsearch.tls.enabled=true', 'elasticsearch.auth.api-key=a2V5'];
  writeFileSync(join(directory, 'catalog/elasticsearch.properties'), lines.join('\n'));
  const { nodes, authorization } = readBasicSettings(join(directory, 'basicConf'), directory).cluster;
  assert.deepEqual([nodes, authorization], [['https://es:9200'], 'ApiKey a2V5']);
});

test('the exit status and the log tell a clean run from rejects and from a failure', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a\nb': rowsOf([1]) });
  assert.equal((await site.command().ended).status, 0);
  assert.match(site.log(), /Z INFO ROWLOAD\w+: file=\S+\/a\\x0ab index=rowload\w+ indexed=1 rejected=0\n.*files=1 /);
  await site.put({ '20190102/a': 'bad,row\n' });
  assert.equal((await site.command().ended).status, 2);
  assert.equal((await site.command(['reload', 'basicConf/', 'failed', '100']).ended).status, 2);
  writeFileSync(join(site.directory, 'tableConf/createIndex.properties'), '');
  const { status, stderr } = await site.command().ended;
  assert.deepEqual([status, /has no line for the table ROWLOAD/.test(stderr)], [1, true]);
});

test('one table that fails does not stop the others', async (t) => {
  const site = new Site(t);
  const tables = ['missing', 'in'].map((name) => ({
    ...table,
    TableName: site.name + name,
    InputPath: site.urlOf(name),
  }));
  writeConf(site.directory, { EsNodes: clusterUrl(), threadNum: 2 }, definition, ...tables);
  await site.put({ '20190101/a': rowsOf([1]) });
  assert.match(await site.load(1), /missing is not a directory/);
  assert.deepEqual(await site.numbers(`${site.name}in`), [1]);
  assert.ok(existsSync(site.pathOf(`in/_elastigres/${site.name}in/status/20190101`)));
});

test('--dry-run shows the plan and the first documents, and changes nothing', async (t) => {
  const site = new Site(t, { table: { Mode: 'periodic', Period: 'month' } });
  await site.put({ '20190101/a': '9007199254740993,\nshort\n' });
  const { status, stdout } = await site.command(['load', 'basicConf', 'tableConf', '--dry-run']).ended;
  assert.equal(status, 0);
  assert.match(stdout, /20190101 into rowload\w+_201901\n +job 1: 24 bytes/);
  assert.match(stdout, /\{"n":9007199254740993\}\n +line 2 would be rejected/);
  assert.deepEqual([await site.indices(), readdirSync(site.directory).sort()], [[], ['basicConf', 'in', 'tableConf']]);
});

test('with true it keeps scanning, also after a failed scan', async (t) => {
  const site = new Site(t);
  site.command(['load', 'basicConf', 'tableConf', 'true', '1']);
  await eventually(() => existsSync(join(site.directory, 'logs/hdfs2es.log')) && site.log() !== '');
  await site.put({ '_new/a': rowsOf([1]) });
  await site.files.rename(site.pathOf('in/_new'), site.pathOf('in/20190101'));
  await eventually(async () => (await site.lastDates()).length > 0);
  assert.match(site.log(), /ERROR .* is not a directory/);
  assert.deepEqual(await site.numbers(), [1]);
});

test('a terminal gets a progress bar', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a': rowsOf([1]) });
  const asTerminal = ['--import', 'data:text/javascript,process.stderr.isTTY = true'];
  const { stderr } = await site.command(undefined, [process.execPath, ...asTerminal, resolve('dist/cli/main.js')])
    .ended;
  assert.match(stderr, /\[#{24}\] 100% /);
});
