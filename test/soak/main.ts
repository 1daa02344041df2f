// The long form of the differential test. Starts the servers that ES_URL and PG_URL do not name.
import { Command, InvalidArgumentError } from 'commander';
import { startOpenSearch } from '#src/local/opensearch.js';
import { runCampaign } from '../differential/campaign.js';
import { startPostgres } from '../support/postgres.js';

const PROGRESS_EVERY_WORLDS = 20;
const log = console.error;

function wholeNumber(text: string) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number of up to nine digits.');
  return Number(text);
}

const options = new Command('npm run test:soak --')
  .option('--queries <count>', 'how many queries to compare', wholeNumber, 100_000)
  .option('--seed <number>', 'the seed of the first world', wholeNumber, 1)
  .option('--only <number>', 'run just this query of the first world', wholeNumber)
  .option('--keep-going', 'print each distinct failure briefly, and go on')
  .option('--no-shrink', 'print failures as they were generated')
  .parse()
  .opts<{ queries: number; seed: number; only?: number; keepGoing?: boolean; shrink: boolean }>();

const { env } = process;
const [cluster, postgres] = await Promise.all([
  env.ES_URL ? undefined : startOpenSearch({ log }),
  env.PG_URL ? undefined : startPostgres({ log }),
]);
env.ES_URL ||= cluster?.url;
env.PG_URL ||= postgres?.url;
try {
  const seconds = () => Math.round(process.uptime());
  const tally = await runCampaign({
    ...options,
    queriesPerWorld: 250,
    explainEvery: 10,
    onFailure: (description) => console.log(`${description}\n`),
    onWorld: ({ worlds, queries, mismatches }) => {
      if (worlds % PROGRESS_EVERY_WORLDS === 0) log(`${queries} queries, ${mismatches} mismatches, ${seconds()} s`);
    },
  });
  console.log(`${tally.toString()}\nIt took ${seconds()} s.`);
  process.exitCode = tally.mismatches > 0 ? 1 : 0;
} finally {
  await Promise.all([cluster?.stop(), postgres?.stop()]);
}
