import { clusterUrl } from '../support/services.js';
import { compareProgram, elastigresUrl, runProgram } from './support/compare.js';
import { jdbcChecks } from './support/drivers.js';

await compareProgram('pgjdbc in Berlin', async (url) => {
  const env = url === elastigresUrl() ? { MAPPING_URL: `${clusterUrl()}/growing/_mapping` } : {};
  return runProgram(await jdbcChecks('-Duser.timezone=Europe/Berlin'), url, { env });
});

// The driver sends an offset with POSIX's sign.
await compareProgram('pgjdbc at GMT+05:30', async (url) =>
  runProgram(await jdbcChecks('-Duser.timezone=GMT+05:30'), url, { env: { CHECK: "the JVM's time zone" } }),
);
