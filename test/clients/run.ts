// Installs the drivers, and runs the client tests against servers that hold the same rows.
import { runSuite } from '../support/runner.js';
import { installDrivers } from './support/drivers.js';
import { startStage } from './support/stage.js';

await runSuite({
  folder: 'test/clients',
  start: () => installDrivers().then(() => startStage()),
});
