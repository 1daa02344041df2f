import type { Command } from 'commander';

export interface ConnectFlags {
  readonly config?: string;
  readonly logFormat?: string;
}

export function addConnectCommand(program: Command): void {
  program
    .command('connect')
    .description("archive Kafka topics to HDFS as Hive tables, behind Kafka Connect's REST API")
    .option('--config <file>', "the worker's properties (default: ./etc/connect.properties)")
    .option('--log-format <format>', 'auto, text or json (default: auto, which is text on a terminal)')
    .action(async (flags: ConnectFlags) => (await import('./connect.js')).connect(flags));
}
