import type { Cluster } from '../elastic/cluster.js';
import type { FileSystem } from '../hdfs/contract.js';
import { contentsOf } from './content.js';
import type { JobRunner } from './contract.js';
import { Shipper } from './shipper.js';

export function localRunner(cluster: Cluster, files: FileSystem): JobRunner {
  return async (job, events) => {
    const shipper = new Shipper(cluster, job, events);
    const onRead = (bytes: number): void => events.onProgress(0, bytes);
    try {
      for await (const [file, bytes] of contentsOf(files, job.files, onRead)) await shipper.ship(file, bytes);
      return await shipper.finish();
    } finally {
      await shipper.abandon();
    }
  };
}
