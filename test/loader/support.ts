import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { sharedHadoop } from '../support/hadoop.js';
import { temporaryDirectory } from '../support/processes.js';

/** The suite's HDFS, with settings that make the loader do the work itself. */
export async function hadoopWithoutYarn() {
  const { url, confDirectory: shared, stop } = await sharedHadoop();
  const confDirectory = temporaryDirectory();
  cpSync(shared, confDirectory, { recursive: true });
  rmSync(join(confDirectory, 'mapred-site.xml'), { force: true });
  return { url, confDirectory, stop };
}
