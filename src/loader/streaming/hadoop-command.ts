import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import which from 'which';
import type { KerberosLogin } from '../../config/hadoop-kerberos.js';
import type { HadoopSettings } from '../../config/hadoop.js';
import { Shipped } from './protocol.js';

export interface Submission {
  readonly name: string;
  /** The local directory that holds the payload. */
  readonly directory: string;
  /** Paths on `fs.defaultFS`. */
  readonly tasks: string;
  readonly output: string;
}

const LINES_KEPT = 5;
/** For each step of stopping a job. Hadoop's client waits a quarter of an hour for a ResourceManager. */
const STOP_TIMEOUT = 120_000;

// The site's own logging may hide the lines that tell how the job is doing.
const logging = `log4j.rootLogger=WARN,console
log4j.logger.org.apache.hadoop.mapreduce.Job=INFO
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%m%n
`;

/** What the mapper relies on, whatever the site files say. */
const jobSettings = {
  'mapreduce.job.reduces': 0,
  'mapreduce.map.speculative': false,
  'mapreduce.input.lineinputformat.linespermap': 1,
  'mapreduce.output.fileoutputformat.compress': false,
  'stream.map.input.ignoreKey': true,
  'stream.non.zero.exit.is.failure': true,
  // Every setting becomes an environment variable of the mapper.
  'stream.jobconf.truncate.limit': 20_000,
};

function findHadoop(): string {
  const home = process.env.HADOOP_HOME;
  const command =
    (home && which.sync(resolve(home, 'bin/hadoop'), { nothrow: true })) || which.sync('hadoop', { nothrow: true });
  if (command) return resolve(command);
  throw new Error(
    'mapreduce.framework.name is yarn, which needs the hadoop command. Set HADOOP_HOME, or put it on PATH. ' +
      'To load on this machine, set mapreduce.framework.name to local in mapred-site.xml',
  );
}

function findStreamingJar(command: string, settings: HadoopSettings): string {
  const named = settings.get('elastigres.yarn.streaming-jar');
  if (named) return resolve(settings.directory ?? '.', named);
  const home = resolve(realpathSync(command), '../..');
  const places = [join(home, 'share/hadoop/tools/lib'), process.env.HADOOP_MAPRED_HOME, `${home}-mapreduce`];
  for (const place of places.filter((path): path is string => path !== undefined && existsSync(path))) {
    const name = readdirSync(place).find((entry) => /^hadoop-streaming(?!.*(sources|tests)).*\.jar$/.test(entry));
    if (name) return resolve(place, name);
  }
  throw new Error(
    `${places[0]} has no hadoop-streaming jar. Name it in the Hadoop setting elastigres.yarn.streaming-jar`,
  );
}

/** Hadoop's own client, which submits a Streaming job and follows it. */
export class HadoopCommand {
  readonly #command = findHadoop();
  readonly #jar: string;

  constructor(
    private readonly settings: HadoopSettings,
    private readonly login?: KerberosLogin,
  ) {
    this.#jar = findStreamingJar(this.#command, settings);
  }

  /** Resolves when the job has succeeded. The signal kills it. */
  async run(submission: Submission, onLine: (line: string) => void, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const client = this.#spawn(this.#arguments(submission), submission.directory);
    let onId!: (id: string) => void;
    const id = new Promise<string>((resolve) => (onId = resolve));
    const last: string[] = [];
    createInterface({ input: client.stderr }).on('line', (line) => {
      onLine(line);
      const running = /^Running job: (job_\w+)/.exec(line);
      if (running) onId(running[1]!);
      // Stack frames and counters are indented.
      if (/^\S/.test(line) && !/^(Counters:|Streaming Command Failed)/.test(line) && last.push(line) > LINES_KEPT)
        last.shift();
    });
    const stopIfAborted = async (error: unknown): Promise<never> => {
      if (!signal.aborted) throw error;
      // A job that is being submitted can only be killed once it has an id.
      const gaveUp = Promise.race([once(client, 'close'), sleep(STOP_TIMEOUT, undefined, { ref: false })]);
      const known = await Promise.race([id, gaveUp.then(() => undefined)]);
      client.kill();
      if (known) await this.#kill(known, submission.directory);
      throw new Error(`the loader was stopped${known ? `, and has killed ${known}` : ''}`);
    };
    const [status, killer] = (await once(client, 'close', { signal }).catch(stopIfAborted)) as [
      number | null,
      string | null,
    ];
    if (status !== 0) throw new Error(`hadoop ended with ${killer ?? `status ${status}`}: ${last.join(' / ')}`);
  }

  /** Runs the class behind `mapred job`, as only the `hadoop` command is known to be here. */
  async #kill(id: string, directory: string): Promise<void> {
    const killer = this.#spawn(['org.apache.hadoop.mapred.JobClient', '-kill', id], directory, STOP_TIMEOUT);
    killer.stderr.resume();
    const [status] = (await once(killer, 'close')) as [number | null];
    if (status !== 0)
      throw new Error(`the loader was stopped, but ${id} may still run. End it with mapred job -kill ${id}`);
  }

  /** Detached, so that Ctrl-C reaches only us, and does not end a client whose job we have yet to hear of. */
  #spawn(args: readonly string[], cwd: string, timeout?: number): ChildProcessByStdio<null, null, Readable> {
    const env = this.#environment(cwd);
    return spawn(this.#command, args, { cwd, env, timeout, detached: true, stdio: ['ignore', 'ignore', 'pipe'] });
  }

  #arguments({ name, tasks, output }: Submission): string[] {
    const node = this.settings.get('elastigres.yarn.node') ?? 'node';
    const settings = Object.entries({ ...jobSettings, 'mapreduce.job.name': name });
    return [
      ['jar', this.#jar],
      settings.flatMap(([key, value]) => ['-D', `${key}=${value}`]),
      ['-files', Shipped.directory],
      ['-inputformat', 'org.apache.hadoop.mapred.lib.NLineInputFormat'],
      ['-input', tasks],
      ['-output', output],
      // With the handler, Node reserves 10 GB of addresses, for which YARN's check of virtual memory kills it.
      ['-mapper', `${node} --disable-wasm-trap-handler ${Shipped.directory}/${Shipped.mapper}`],
    ].flat();
  }

  /** The files are copied, because Hadoop's script splits its options at the spaces that their paths may have. */
  #environment(directory: string): NodeJS.ProcessEnv {
    const { login, settings } = this;
    writeFileSync(join(directory, 'log4j.properties'), logging);
    if (login?.configuration) copyFileSync(login.configuration, join(directory, Shipped.kerberos));
    const options = [
      process.env.HADOOP_OPTS,
      '-Dlog4j.configuration=file:log4j.properties',
      login?.configuration && `-Djava.security.krb5.conf=${Shipped.kerberos}`,
    ];
    return {
      ...process.env,
      HADOOP_CONF_DIR: settings.directory,
      HADOOP_OPTS: options.filter(Boolean).join(' '),
      // A ticket cache would be preferred to the keytab, and may be somebody else's.
      ...(login && {
        KRB5PRINCIPAL: login.principal,
        KRB5KEYTAB: login.keytab,
        KRB5CCNAME: join(directory, 'no-tickets'),
      }),
    };
  }
}
