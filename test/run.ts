import { runSuite } from './support/runner.js';

await runSuite({
  folder: 'test',
  except: ['test/clients/', 'test/clusters/', 'test/loader/', 'test/sink/', 'test/soak/'],
});
