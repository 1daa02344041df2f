// Spark, which reads tables through the metastore with Hive's own Avro classes. Its client speaks to Hive 2 and 3.
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { loopback, reservePort } from '#src/local/port.js';
import { Supervised } from '#src/local/supervised.js';
import { classpathOf, compileJava, javaCommand } from './maven.js';

/** It includes the whole of Hive 2.3.9. */
export const sparkClasspath = () =>
  classpathOf('spark', [
    'org.apache.spark:spark-hive_2.12:3.5.10',
    // Maven would choose Avro's, which is too old for Spark.
    'com.fasterxml.jackson.core:jackson-core:2.15.2',
  ]);

export const javaSource = (name: string) => fileURLToPath(new URL(`java/${name}.java`, import.meta.url));

export const openModules = [
  'java.lang',
  'java.lang.invoke',
  'java.net',
  'java.nio',
  'java.util',
  'sun.nio.ch',
  'sun.util.calendar',
].map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`);

export async function startSpark(metastoreUri: string) {
  const classpath = await compileJava([javaSource('SparkReader')], await sparkClasspath());
  const port = await reservePort();
  const settings = {
    'user.timezone': 'UTC',
    'spark.master': 'local[1]',
    'spark.ui.enabled': false,
    'spark.driver.host': loopback,
    'spark.driver.bindAddress': loopback,
    'spark.log.level': 'WARN',
    'spark.sql.shuffle.partitions': 1,
    'spark.sql.codegen.wholeStage': false,
    'spark.sql.jsonGenerator.ignoreNullFields': false,
    'spark.hadoop.hive.metastore.uris': metastoreUri,
    'spark.hadoop.hive.exec.scratchdir': 'scratch',
    'spark.hadoop.hive.exec.dynamic.partition.mode': 'nonstrict',
    'spark.local.dir': '.',
  };
  const options = Object.entries(settings).map(([name, value]) => `-D${name}=${value}`);
  const program = new Supervised({
    name: 'Spark',
    env: { SPARK_LOCAL_IP: loopback },
    command: javaCommand(classpath, 700, ...openModules, ...options, 'SparkReader', String(port)),
  });
  /** Rows come as JSON objects, so cast a long to a string to see all of its digits. */
  const query = async (sql: string): Promise<Record<string, unknown>[]> => {
    const socket = connect(port, loopback);
    socket.write(`${sql.replaceAll('\n', ' ')}\n`);
    const answer = await text(socket);
    if (!answer.startsWith('[')) throw new Error(`Spark failed ${sql}: ${answer}`);
    return JSON.parse(answer);
  };
  await program.ready(() => query('select 1'), { intervalMs: 500 });
  return { query, stop: () => program.stop() };
}

export type Spark = Awaited<ReturnType<typeof startSpark>>;
