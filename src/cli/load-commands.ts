import type { Command } from 'commander';
import { EXAMPLES } from '../loader/settings/examples.js';

const basicConf = ['<basicConf>', "the directory with esParams.properties and Hadoop's files"] as const;
const configOption = ['--config <directory>', "the server's configuration, to reach the cluster as it does"] as const;
const statuses = 'The exit status is 0 after a clean run, 2 if rows were rejected, and 1 after a failure.';

const loadHelp = `
To begin, copy the example settings and rows into an empty directory, and name
your cluster as EsNodes in basicConf/esParams.properties:
  cp -r ${EXAMPLES}/* .
  elastigres load basicConf tableConf --dry-run
  elastigres load basicConf tableConf
  elastigres load basicConf tableConf true 2000

Counts for each file go to logs/hdfs2es.log.
${statuses}`;

const reloadHelp = `
Mend the rows in the .json files first, and remove any _source key from them.
The .reasons.jsonl files say why each was rejected.
  elastigres reload basicConf /hdfs2es/failures/orders 1000

${statuses}`;

export interface LoadFlags {
  readonly config?: string;
  readonly dryRun?: boolean;
  readonly logFormat?: string;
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
    .option(
      '--log-format <format>',
      'auto, text or json (default: text for one scan, and else auto, which is json off a terminal)',
    )
    .addHelpText('after', loadHelp)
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
    .option('--log-format <format>', 'auto, text or json (default: text)')
    .addHelpText('after', reloadHelp)
    .action(async (basic: string, directory: string, batch: string | undefined, flags: LoadFlags) =>
      (await commands()).reload({ basic, directory, batch }, flags),
    );
}
