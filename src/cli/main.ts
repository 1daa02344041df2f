#!/usr/bin/env node
// It imports nothing of ours before it knows that this Node can load it.
import { createRequire } from 'node:module';

const manifest = createRequire(import.meta.url)('../../package.json') as {
  version: string;
  description: string;
  engines: { node: string };
};

const oldest = manifest.engines.node.replace('>=', '');
if (process.versions.node.localeCompare(oldest, 'en', { numeric: true }) < 0) {
  console.error(
    `elastigres: Node.js ${process.versions.node} is too old. Install ${oldest} or later, from nodejs.org.`,
  );
  process.exit(1);
}

const { runProgram } = await import('./program.js');
await runProgram(manifest);
process.exit();
