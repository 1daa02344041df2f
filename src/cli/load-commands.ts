import type { Command } from 'commander';

export function addLoadCommands(_program: Command): void {}
