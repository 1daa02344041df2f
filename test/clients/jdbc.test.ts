import { clusterUrl } from '../support/services.js';
import { compareProgram, elastigresUrl, runProgram } from './support/compare.js';
import { java } from './support/drivers.js';

await compareProgram('pgjdbc in Berlin', (url) => {
  const env = url === elastigresUrl() ? { MAPPING_URL: `${clusterUrl()}/growing/_mapping` } : {};
  return runProgram(java('-Duser.timezone=Europe/Berlin'), url, { env });
});

// The driver sends an offset with POSIX's sign.
await compareProgram('pgjdbc at GMT+05:30', (url) =>
  runProgram(java('-Duser.timezone=GMT+05:30'), url, { env: { CHECK: "the JVM's time zone" } }),
);
