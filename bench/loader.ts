import which from 'which';
import { sharedHadoop } from '../test/support/hadoop.js';
import { measureShapes, weblogShapes } from './loader-shapes.js';
import { cpuSeconds, secondsOf, Stage } from './loader-stage.js';
import type { Dataset } from './tables.js';

/** Above this many rows each contender runs once, with no run before it to warm the cluster up. */
const MAX_REPEATED_ROWS = 2_000_000;
const MAX_SHAPE_ROWS = 100_000;

async function compare(stage: Stage, rows: number): Promise<void> {
  const bodies = await stage.writeBodies();
  const usages: NodeJS.ResourceUsage[] = [];
  const load = async () => usages.push(await stage.load());
  const contenders = [
    { title: 'replay, same bodies', run: () => stage.replay(bodies) },
    { title: 'elastigres load', run: load },
  ].map((contender) => ({ ...contender, seconds: [] as number[] }));
  const time = async (run: () => Promise<unknown>) => {
    const seconds = await secondsOf(run);
    const found = await stage.countDocuments();
    if (found !== rows) throw new Error(`${found} rows arrived, not ${rows}`);
    await Promise.all([stage.deleteIndices(), stage.forgetStatus()]);
    return seconds;
  };
  const rounds = rows > MAX_REPEATED_ROWS ? 1 : 3;
  if (rounds > 1) await time(contenders[0]!.run);
  // In turns, so that a cluster that speeds up or slows down favours nobody.
  for (let round = 0; round < rounds; round++) for (const { run, seconds } of contenders) seconds.push(await time(run));

  const medians = contenders.map(({ seconds }) => seconds.sort((a, b) => a - b)[rounds >> 1]!);
  for (const [at, { title }] of contenders.entries()) {
    const rate = Math.round(rows / medians[at]!).toLocaleString('en');
    const share = `${Math.round((100 * medians[0]!) / medians[at]!)}%`;
    console.log(
      `${title.padEnd(24)}${medians[at]!.toFixed(1).padStart(8)} s${rate.padStart(10)} rows/s${share.padStart(7)}`,
    );
  }
  const cpu = Math.max(...usages.map(cpuSeconds)).toFixed(1);
  const megabytes = Math.round(Math.max(...usages.map(({ maxRSS }) => maxRSS)) / 1024);
  console.log(`the loader's CPU time ${cpu} s, peak memory ${megabytes} MB`);
}

/** Loads weblogs from a local TSV file, and then other shapes, beside replays of ready-made bulk bodies. */
export async function measureLoader(clusterUrl: string, dataset: Dataset): Promise<string[]> {
  const { rows, seed } = dataset;
  console.log(`\nload of ${rows.toLocaleString('en')} rows`);
  const failures = await Stage.with(clusterUrl, weblogShapes(dataset).plain, undefined, (stage) =>
    compare(stage, rows),
  ).then(
    () => [],
    (error: Error) => [`loader: ${error.message}`],
  );
  const hasJava = ['javac', 'mvn'].every((command) => which.sync(command, { nothrow: true }));
  if (!hasJava) console.log('WebHDFS is left out, as it needs a JDK and Maven');
  const hadoop = hasJava ? await sharedHadoop() : undefined;
  try {
    return [...failures, ...(await measureShapes(clusterUrl, { rows: Math.min(rows, MAX_SHAPE_ROWS), seed }, hadoop))];
  } finally {
    await hadoop?.stop();
  }
}
