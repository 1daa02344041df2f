import type { ServeSettings } from '../config/serve-settings.js';
import { explainListening, log, psqlLine } from './output.js';
import { startServer } from './server.js';

/** Resolves at the first SIGINT or SIGTERM. The handlers stay, as npm repeats the signal that the terminal sends. */
function interruption(): Promise<unknown> {
  return new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
}

const closingTimeoutMs = 10_000;

/** Serves until interrupted. `greeting` makes what is printed around the psql line. */
export async function serve(settings: ServeSettings, greeting: (psql: string) => string): Promise<void> {
  const server = await startServer({ ...settings, log }).catch((error: unknown) => {
    throw explainListening(error, settings.host, settings.port);
  });
  const interrupted = interruption();
  console.log(greeting(psqlLine(settings.host, server.port)));
  await interrupted;
  const deadline = setTimeout(() => {
    log(`elastigres: still closing after ${closingTimeoutMs / 1000} s, so ending now.`);
    process.exit(1);
  }, closingTimeoutMs);
  await server.close();
  clearTimeout(deadline);
}
