// Installs the drivers, and runs the client tests against servers that hold the same rows.
import { runSuite } from '../support/runner.js';
import { installDrivers } from './support/drivers.js';
import { startStage } from './support/stage.js';

await runSuite({
  folder: 'test/clients',
  // Some files change a table that others list.
  flags: ['--test-concurrency=1'],
  start: () => installDrivers().then(() => startStage()),
});
