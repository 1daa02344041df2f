import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, utimesSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { TestContext } from 'node:test';
import { readHadoopSettings } from '#src/config/hadoop.js';
import type { FileSystemOptions } from '#src/hdfs/contract.js';
import { listIfAny, readWhole } from '#src/hdfs/files.js';
import { openFileSystem } from '#src/hdfs/open.js';
import { walk } from '#src/loader/directories.js';
import { Loader } from '#src/loader/loader.js';
import { Report } from '#src/loader/report.js';
import { readBasicSettings } from '#src/loader/settings/basic.js';
import { readTables } from '#src/loader/settings/tables.js';
import { temporaryDirectory } from '../support/processes.js';
import { FaultProxy, type ProxiedRequest } from '../support/proxy.js';
import { cluster, clusterUrl } from '../support/services.js';
import { writeConf } from './conf.js';

type Settings = Parameters<typeof writeConf>[1];

export interface SiteOptions {
  table?: Settings;
  parameters?: Settings;
  properties?: Record<string, object>;
  definition?: object;
  /** Without it, the files are local. */
  hadoop?: { url: string; confDirectory: string };
  access?: FileSystemOptions;
}

export const isBulk = ({ path }: ProxiedRequest) => path.includes('_bulk');
export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, at) => from + at);
/** Rows for the default fields, `n` and `word`. */
export const rowsOf = (numbers: number[], word = 'w') => numbers.map((n) => `${n},${word}${n}\n`).join('');

const root = temporaryDirectory();
export const newDirectory = () => mkdtempSync(join(root, 'site-'));

export async function startProxy(t: TestContext) {
  const proxy = await new FaultProxy().start();
  t.after(() => proxy.stop());
  return proxy;
}

/** Holds back the first request that matches, until `release`. */
export function hold(proxy: FaultProxy, matches: (request: ProxiedRequest) => boolean) {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const reached = new Promise<void>((resolve) => {
    proxy.inject(matches, (forward) => (resolve(), released.then(forward)), 1);
  });
  return { reached, release };
}

class QuietReport extends Report {
  said = '';
  override write(_: string, message: string) {
    this.said += `${message}\n`;
  }
}

/** One table, with its settings, its files and its indices. */
export class Site {
  readonly directory = newDirectory();
  readonly name = `rowload${randomUUID().slice(0, 8)}`;
  readonly files;
  #clock = Date.now() / 1000 - 100_000;

  constructor(
    private readonly t: TestContext,
    private readonly options: SiteOptions = {},
  ) {
    const { hadoop, access } = options;
    const url = hadoop ? `${hadoop.url}/${this.name}` : `file://${this.directory}`;
    this.files = openFileSystem(url, readHadoopSettings(hadoop?.confDirectory), access);
    if (hadoop) cpSync(hadoop.confDirectory, join(this.directory, 'basicConf'), { recursive: true });
    this.configure();
    t.after(async () => {
      await this.files.close();
      for (const index of await this.indices()) await cluster('DELETE', index);
    });
  }

  pathOf = (path: string) => join(this.files.base, path);
  urlOf = (path: string) => this.files.urlOf(this.pathOf(path));

  configure({ table, parameters, properties }: SiteOptions = {}) {
    const { options } = this;
    properties ??= options.properties ?? { n: { type: 'long' }, word: { type: 'keyword' } };
    const settings = { number_of_replicas: 0, 'translog.durability': 'async' };
    writeConf(
      this.directory,
      { EsNodes: clusterUrl(), ...options.parameters, ...parameters },
      { settings, mappings: { properties }, ...options.definition },
      {
        TableName: this.name.toUpperCase(),
        InputPath: this.urlOf('in'),
        StatusConfig: this.urlOf('status'),
        FailurePath: this.urlOf('failed'),
        Mode: 'append',
        FieldSplit: ',',
        Fields: Object.keys(properties).join(),
        ...options.table,
        ...table,
      },
    );
  }

  /** Writes files under InputPath. Local ones are backdated, or the loader would wait for them to settle. */
  async put(files: Record<string, string | Buffer>) {
    for (const [name, content] of Object.entries(files)) {
      await this.files.create(this.pathOf(`in/${name}`), content);
      if (!this.options.hadoop) utimesSync(this.pathOf(`in/${name}`), this.#clock, this.#clock++);
    }
  }

  remove = (path: string) => this.files.delete(this.pathOf(path), { recursive: true });

  /** Runs in this process, which is quicker than `command`. The settings are read at once. */
  async #with(use: (loader: Loader, tables: ReturnType<typeof readTables>) => Promise<void>) {
    const settings = readBasicSettings(join(this.directory, 'basicConf'));
    const tables = readTables(join(this.directory, 'tableConf'), settings.hadoop);
    const report = new QuietReport();
    const loader = new Loader(settings, report);
    await use(loader, tables).finally(() => loader.close());
    return { status: report.exitStatus, said: report.said };
  }

  scan = () => this.#with((loader, tables) => loader.scan(tables));

  async load(expectedStatus = 0) {
    const { status, said } = await this.scan();
    assert.equal(status, expectedStatus, said);
    return said;
  }

  reload = () => this.#with((loader) => loader.reload(this.urlOf('failed'), 2));

  command(
    args = ['load', 'basicConf', 'tableConf', 'false'],
    program = [process.execPath, resolve('dist/cli/main.js')],
  ) {
    const child = spawn(program[0], [...program.slice(1), ...args], {
      cwd: this.directory,
      env: { ...process.env, PWD: this.directory },
    });
    this.t.after(() => child.kill('SIGKILL'));
    const status = new Promise<number | null>((resolve) => child.on('close', resolve));
    const ended = Promise.all([status, text(child.stdout), text(child.stderr)]);
    return { child, ended: ended.then(([status, stdout, stderr]) => ({ status, stdout, stderr })) };
  }

  log = () => readFileSync(join(this.directory, 'logs/hdfs2es.log'), 'utf8');

  async indices() {
    return Object.keys(await cluster('GET', `${this.name}*/_alias`)).sort();
  }

  /** Without a refresh: a load that has ended is to be visible. */
  async hits(index = this.name): Promise<{ _id: string; _source: Record<string, unknown> }[]> {
    const sort = { n: { order: 'asc', unmapped_type: 'long' } };
    return (await cluster('POST', `${index}/_search`, { size: 10_000, sort })).hits.hits;
  }

  documents = async (index?: string) => (await this.hits(index)).map(({ _source }) => _source);
  numbers = async (index?: string) => (await this.documents(index)).map(({ n }) => n);

  async lastDates() {
    const entries = await listIfAny(this.files, this.pathOf('status'));
    return entries.map(({ name }) => name).filter((name) => name !== '_files');
  }

  async failureFiles(ending: string) {
    const found = new Map<string, string>();
    for await (const { path } of walk(this.files, this.pathOf('failed')))
      if (path.endsWith(ending)) found.set(path, (await readWhole(this.files, path)).toString());
    return found;
  }

  /** Each reason, with the action and the document that are set aside beside it. */
  async rejects() {
    const linesOf = async (ending: string) =>
      [...(await this.failureFiles(ending)).values()].flatMap((file) => file.trimEnd().split('\n'));
    const [reasons, bulk] = [await linesOf('.reasons.jsonl'), await linesOf('.json')];
    assert.equal(bulk.length, 2 * reasons.length);
    return reasons.map((reason, at) => ({
      ...JSON.parse(reason),
      action: JSON.parse(bulk[2 * at]).index,
      document: JSON.parse(bulk[2 * at + 1]),
    }));
  }
}
