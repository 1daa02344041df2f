import type { Command } from 'commander';

const basicConf = ['<basicConf>', "the directory with esParams.properties and Hadoop's files"] as const;
const configOption = ['--config <directory>', "the server's configuration, to reach the cluster as it does"] as const;
const statuses = '\nThe exit status is 0 after a clean run, 2 if rows were rejected, and 1 after a failure.';

export interface LoadFlags {
  readonly config?: string;
  readonly dryRun?: boolean;
}

export function addLoadCommands(program: Command): void {
  const commands = (): Promise<typeof import('./load.js')> => import('./load.js');

  program
    .command('load')
    .description('load dated directories of delimited rows into indices')
    .argument(...basicConf)
    .argument('<tableConf>', 'the directory with createIndex.properties and an .xml file for each table')
    .argument('[repeat]', 'true to keep scanning, or false to scan once', 'false')
    .argument('[seconds]', 'the time from one scan to the next')
    .option('--dry-run', 'show the plan and the first documents, and change nothing')
    .option(...configOption)
    .addHelpText('after', statuses)
    .action(async (basic: string, tables: string, repeat: string, seconds: string | undefined, flags: LoadFlags) =>
      (await commands()).load({ basic, tables, repeat, seconds }, flags),
    );

  program
    .command('reload')
    .description('send rejected rows again')
    .argument(...basicConf)
    .argument('<directory>', 'a FailurePath, or a directory or file in it')
    .argument('[batch]', "rows in each bulk request (default: basicConf's batch)")
    .option(...configOption)
    .addHelpText('after', statuses)
    .action(async (basic: string, directory: string, batch: string | undefined, flags: LoadFlags) =>
      (await commands()).reload({ basic, directory, batch }, flags),
    );
}
