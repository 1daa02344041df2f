import type { Command } from 'commander';

export function addConnectCommand(_program: Command): void {}
