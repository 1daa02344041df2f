import type { Command } from 'commander';

export function addConnectCommand(program: Command): void {
  program
    .command('connect')
    .description("archive Kafka topics to HDFS as Hive tables, behind Kafka Connect's REST API")
    .option('--config <file>', "the worker's properties (default: ./etc/connect.properties)")
    .action(async (flags: { config?: string }) => (await import('./connect.js')).connect(flags.config));
}
