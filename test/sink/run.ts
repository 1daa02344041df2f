// Runs the sink's tests against a real Kafka, HDFS and Hive metastore.
import { sharedHadoop } from '../support/hadoop.js';
import { startKafka } from '../support/kafka.js';
import { sharedMetastore } from '../support/metastore.js';
import { runSuite } from '../support/runner.js';

await runSuite({
  folder: 'test/sink',
  // Several files start Java servers of their own.
  flags: ['--test-concurrency=2'],
  start: async () => {
    const [kafka, hadoop, metastore] = await Promise.all([
      process.env.KAFKA_BROKER ? undefined : startKafka(),
      sharedHadoop(),
      sharedMetastore(),
    ]);
    return {
      env: { ...kafka?.env, TEST_HADOOP_CONF: hadoop.confDirectory, METASTORE_URI: metastore.uri },
      stop: () => Promise.all([kafka?.stop(), hadoop.stop(), metastore.stop()]),
    };
  },
});
