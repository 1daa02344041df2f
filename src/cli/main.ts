#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { operationFlags } from '../config/operation.js';
import type { ServeFlags, ServeSettings } from '../config/serve-settings.js';
import { writeLog } from '../monitor/log.js';
import { addConnectCommand } from './connect-command.js';
import { addLoadCommands } from './load-commands.js';
import { withoutCredentials } from './output.js';

const { version, description } = createRequire(import.meta.url)('../../package.json') as {
  version: string;
  description: string;
};

const configOption = ['--config <directory>', 'the configuration directory (default: ./etc)'] as const;

const program = new Command('elastigres')
  .description(description)
  .version(version)
  .showHelpAfterError('Add --help to see the commands and options.')
  .configureOutput({ outputError: (message, write) => write(withoutCredentials(message)) });

/** `check` takes the flags of `serve`, so that it tries what that would do. */
function withServeOptions(command: Command): Command {
  command
    .option(
      '--es <url>',
      'the cluster, as in https://user:password@host:9200, with commas between nodes (default: $ES_URL)',
    )
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .option('--port <number>', 'the port to listen on, or 0 for any free one', '5432')
    .option('--page-size <number>', 'documents in each page of a scan')
    .option(...configOption)
    .option('--metastore <uri>', 'a Hive metastore whose tables to serve too, as in thrift://host:9083')
    .option('--auth <mode>', 'none, users or cluster (default: users if any were added, and none if not)')
    .option('--tls <mode>', 'off, on or required (default: on)')
    .option('--tls-cert <file>', "the server's certificate, as PEM (default: a self-signed one)")
    .option('--tls-key <file>', "that certificate's private key, as PEM");
  for (const [flag, meaning] of operationFlags) command.option(flag, meaning);
  return command;
}

async function settingsReader(flags: ServeFlags): Promise<() => ServeSettings> {
  const { serveSettings } = await import('../config/serve-settings.js');
  return () => serveSettings(flags, process.env);
}

// Each command imports its own modules, so that none pays for loading another's.
withServeOptions(program.command('serve'))
  .description('serve every index, alias and data stream of a cluster as a table')
  .action(async (flags: ServeFlags) => {
    const readSettings = await settingsReader(flags);
    const settings = readSettings();
    const served = settings.cluster.nodes.join(', ') || (settings.metastore ?? settings.tableDirectory);
    const { serve } = await import('./serve.js');
    await serve(settings, (psql) => `Serving ${served}. Connect with:\n\n  ${psql}\n`, readSettings);
  });

withServeOptions(program.command('check'))
  .description('validate the configuration, and try each connection')
  .action(async (flags: ServeFlags) => {
    const settings = (await settingsReader(flags))();
    const { check } = await import('./check.js');
    await check(settings);
  });

program
  .command('demo')
  .description('start a local OpenSearch with sample data, and serve it')
  .option('--port <number>', 'the port to listen on (default: 5432, or else the next free one)')
  .action(async (flags: { port?: string }) => {
    const { demo } = await import('./demo.js');
    await demo(flags);
  });

addLoadCommands(program);
addConnectCommand(program);

const user = program.command('user').description('manage who may log in');
const userCommands = (): Promise<typeof import('./users.js')> => import('./users.js');

user
  .command('add <name>')
  .description('add a user or change a password, which is read from a prompt or standard input')
  .option(...configOption)
  .action(async (name: string, flags: { config?: string }) => (await userCommands()).addUser(name, flags.config));

user
  .command('remove <name>')
  .description('remove a user')
  .option(...configOption)
  .action(async (name: string, flags: { config?: string }) => (await userCommands()).removeUser(name, flags.config));

user
  .command('list')
  .description('list the users')
  .option(...configOption)
  .action(async (flags: { config?: string }) => (await userCommands()).listUsers(flags.config));

try {
  await program.parseAsync();
  process.exit();
} catch (error) {
  writeLog('error', `elastigres: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
}
