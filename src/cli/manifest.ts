// What package.json says. Importing it ends the process under a Node.js that is too old for the rest of the code.
import { createRequire } from 'node:module';

export const manifest = createRequire(import.meta.url)('../../package.json') as {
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
