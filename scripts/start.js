// npm start: serves what ES_URL or a flag names, or else runs the demo.
import './setup.js';

const namesCluster =
  process.env.ES_URL || process.argv.some((argument) => /^--(es|config|metastore)(=|$)/.test(argument));
process.argv.splice(2, 0, namesCluster ? 'serve' : 'demo');
await import('../dist/cli/main.js');
