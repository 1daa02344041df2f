import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDirectory } from '../config/cache-directory.js';
import { handOver, type Account } from './account.js';
import type { Log } from './conda.js';
import { tryLock } from './lock.js';
import { createWorkingDirectory, Supervised, type Launch } from './supervised.js';

export interface ServiceOptions {
  /** Keeps the data between runs under this name. Without it, or while another run has it, data is temporary. */
  readonly keepDataAs?: string;
  readonly log: Log;
}

/** A server on a loopback port. */
export interface Service {
  readonly url: string;
  stop(this: void): Promise<void>;
}

export interface Places {
  /** The working directory, removed when the server ends. */
  readonly directory: string;
  readonly data: string;
}

export interface Recipe {
  readonly account?: Account;
  launch(places: Places): Launch;
  /** The server's URL. Fails until the server is ready for use. */
  probe(places: Places): Promise<string>;
}

const accessAdvice =
  'It runs as the user nobody, who must be able to read its installation. ' +
  'Run as an ordinary user, or with umask 022 and ELASTIGRES_CACHE set to a new directory that all may enter.';

export async function startService(recipe: Recipe, { keepDataAs, log }: ServiceOptions): Promise<Service> {
  const kept = keepDataAs && join(cacheDirectory('data'), keepDataAs);
  const release = kept ? await tryLock(kept) : undefined;
  const directory = createWorkingDirectory();
  const places = { directory, data: kept && release ? kept : join(directory, 'data') };
  mkdirSync(places.data, { recursive: true });
  handOver(places.data, recipe.account);
  const launch = recipe.launch(places);
  log(`Starting ${launch.name}...`);
  const program = new Supervised({ ...launch, account: recipe.account }, directory);
  const released = program.ended.then(release);
  const stop = async (): Promise<void> => {
    await program.stop();
    await released;
  };
  try {
    return { url: await program.ready(() => recipe.probe(places)), stop };
  } catch (error) {
    await stop();
    const { message } = error as Error;
    throw recipe.account && /denied/i.test(message) ? new Error(`${message}\n${accessAdvice}`) : error;
  }
}
