// Runs the loader's tests against a real HDFS and YARN.
import { sharedHadoop } from '../support/hadoop.js';
import { runSuite } from '../support/runner.js';

await runSuite({
  folder: 'test/loader',
  // Some files start a cluster of their own, and YARN has room for one job.
  flags: ['--test-concurrency=1'],
  start: async () => {
    const { confDirectory, stop } = await sharedHadoop({ yarn: true });
    return { env: { TEST_HADOOP_CONF: confDirectory }, stop };
  },
});
