import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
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

  /** Resolves when the job has succeeded. */
  async run(submission: Submission, onLine: (line: string) => void): Promise<void> {
    const client = spawn(this.#command, this.#arguments(submission), {
      cwd: submission.directory,
      env: this.#environment(submission.directory),
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    const last: string[] = [];
    createInterface({ input: client.stderr }).on('line', (line) => {
      onLine(line);
      // Stack frames and counters are indented.
      if (/^\S/.test(line) && !/^(Counters:|Streaming Command Failed)/.test(line) && last.push(line) > LINES_KEPT)
        last.shift();
    });
    const [status, signal] = (await once(client, 'close')) as [number | null, string | null];
    if (status !== 0) throw new Error(`hadoop ended with ${signal ?? `status ${status}`}: ${last.join(' / ')}`);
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
