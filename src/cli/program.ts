// The command line. Each command imports its own modules, so that none pays for loading another's.
import { Command } from 'commander';
import { requireTemporaryDirectory } from '../config/cache-directory.js';
import type { ServeFlags } from '../config/serve-settings.js';
import { fileProblem } from '../config/text-file.js';
import { withoutCredentials, writeLog } from '../monitor/log.js';
import { addConnectCommand } from './connect-command.js';
import { addLoadCommands } from './load-commands.js';

interface ConfigFlag {
  readonly config?: string;
}

const configOption = ['--config <directory>', 'the configuration directory (default: ./etc)'] as const;

function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  elastigres ${line}`).join('\n')}`;
}

/** `check` takes the flags of `serve`, so that it tries what that would do. */
function withServeOptions(command: Command): Command {
  return command
    .hook('preAction', requireTemporaryDirectory)
    .option(
      '--es <url>',
      'the cluster, as in https://user:password@host:9200, with commas between nodes (default: $ES_URL)',
    )
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .option('--port <number>', 'the port to listen on, or 0 for any free one', '5432')
    .option(...configOption)
    .option('--page-size <number>', 'documents in each page of a scan (default: by their size)')
    .option('--metastore <uri>', 'a Hive metastore whose tables to serve too, as in thrift://host:9083')
    .option('--auth <mode>', 'none, users or cluster (default: users if any were added, and none if not)')
    .option('--tls <mode>', 'off, on or required (default: on)')
    .option('--tls-cert <file>', "the server's certificate, as PEM (default: a self-signed one)")
    .option('--tls-key <file>', "that certificate's private key, as PEM")
    .option(
      '--log-format <format>',
      'auto, text or json (default: auto, which is text on a terminal and json elsewhere)',
    )
    .option('--monitor-port <number>', 'serve /metrics, /health/live and /health/ready on this port (default: none)')
    .option('--monitor-host <host>', 'the address of that port (default: 127.0.0.1)');
}

function addServerCommands(program: Command): void {
  withServeOptions(program.command('serve'))
    .description('serve every index, alias and data stream of a cluster as a table')
    .addHelpText('after', examples('serve --es http://localhost:9200', 'serve --config /opt/presto/etc --port 5433'))
    .action(async (flags: ServeFlags) => {
      const { serveSettings } = await import('../config/serve-settings.js');
      const settings = serveSettings(flags, process.env);
      const served = settings.cluster.nodes.join(', ') || (settings.metastore ?? settings.configDirectory);
      const greeting = (psql: string): string => `Serving ${served}. Connect with:\n\n  ${psql}\n`;
      await (await import('./serve.js')).serve(settings, greeting, () => serveSettings(flags, process.env));
    });

  withServeOptions(program.command('check'))
    .description('validate the configuration, and try each connection')
    .addHelpText('after', examples('check --es http://localhost:9200', 'check --config /opt/presto/etc'))
    .action(async (flags: ServeFlags) => {
      const settings = (await import('../config/serve-settings.js')).serveSettings(flags, process.env);
      await (await import('./check.js')).check(settings);
    });

  program
    .command('demo')
    .hook('preAction', requireTemporaryDirectory)
    .description('start a local OpenSearch with sample data, and serve it')
    .option('--port <number>', 'the port to listen on (default: 5432, or else the next free one)')
    .addHelpText('after', '\nThe first run installs OpenSearch with micromamba, mamba or conda, or else with Docker.')
    .action(async (flags: { port?: string }) => (await import('./demo.js')).demo(flags));
}

function addUserCommands(program: Command): void {
  const commands = (): Promise<typeof import('./users.js')> => import('./users.js');
  const user = program
    .command('user')
    .description('manage who may log in')
    .addHelpText('after', examples('user add alice', 'user add grafana < secret.txt'));

  user
    .command('add <name>')
    .description('add a user or change a password, which is read from a prompt or standard input')
    .option(...configOption)
    .action(async (name: string, { config }: ConfigFlag) => (await commands()).addUser(name, config));

  user
    .command('remove <name>')
    .description('remove a user')
    .option(...configOption)
    .action(async (name: string, { config }: ConfigFlag) => (await commands()).removeUser(name, config));

  user
    .command('list')
    .description('list the users')
    .option(...configOption)
    .action(async ({ config }: ConfigFlag) => (await commands()).listUsers(config));
}

/** commander's own does not reach `user add`, nor say that a command is unknown. */
function addHelpCommand(program: Command): void {
  program
    .command('help [command...]')
    .description('show the options of a command')
    .action((names: string[]) => {
      let command = program;
      for (const name of names)
        command = command.commands.find((known) => known.name() === name) ?? command.error(`unknown command '${name}'`);
      command.help();
    });
}

function pointToHelp(command: Command, words: string): void {
  command.showHelpAfterError(`Run "${words} --help" for usage.`);
  for (const inner of command.commands) pointToHelp(inner, `${words} ${inner.name()}`);
}

/** Sets the exit code. */
export async function runProgram({ version, description }: { version: string; description: string }): Promise<void> {
  const program = new Command('elastigres')
    .description(description)
    .version(version, '-V, --version', 'show the version')
    .helpOption('-h, --help', 'show this help')
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({
      outputError: (message, write) => write(`elastigres: ${withoutCredentials(message).replace(/^error: /, '')}`),
    })
    .addHelpText('after', examples('demo', 'serve --es http://localhost:9200', 'help serve'));
  addServerCommands(program);
  addLoadCommands(program);
  addConnectCommand(program);
  addUserCommands(program);
  addHelpCommand(program);
  pointToHelp(program, program.name());
  try {
    await program.parseAsync();
  } catch (error) {
    writeLog('error', `elastigres: ${error instanceof Error ? fileProblem(error) : String(error)}`);
    process.exitCode = 1;
  }
}
