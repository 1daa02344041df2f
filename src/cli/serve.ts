import { operationSettings, type OperationSettings } from '../config/operation.js';
import type { ServeSettings } from '../config/serve-settings.js';
import type { Monitor } from '../monitor/endpoints.js';
import { writeLog } from '../monitor/log.js';
import { interruption } from './interruption.js';
import { explainListening } from './listening.js';
import { log, setLogFormat, warn } from './output.js';
import { reachCluster } from './reach.js';
import { startServer, type Server } from './server.js';

/** How long closing may take after the grace time. */
const CLOSING_TIMEOUT_MS = 10_000;

/** A server as a process: its log, its monitor, and what signals ask of it. */
class Service {
  #server!: Server;
  #monitor: Monitor | undefined;
  #isStopping = false;

  constructor(private settings: ServeSettings) {}

  get #operation(): OperationSettings {
    return this.settings.operation ?? operationSettings();
  }

  /** Resolves to the port. */
  async start(): Promise<number> {
    const { host, port } = this.settings;
    const { logFormat, monitor } = this.#operation;
    setLogFormat(logFormat);
    this.#server = await startServer({
      ...this.settings,
      log: warn,
      onStatement: (report) => this.#monitor?.count(report),
    }).catch((error: unknown) => {
      throw explainListening(error, host, port);
    });
    if (monitor) await this.#startMonitor(monitor);
    log('listening', { host, port: this.#server.port, monitor_port: this.#monitor?.port, pid: process.pid });
    return this.#server.port;
  }

  /** Never rejects. */
  async reload(readSettings: () => ServeSettings): Promise<void> {
    if (this.#isStopping) return;
    try {
      const settings = readSettings();
      const fixed = await this.#server.reload({ ...settings, log: warn });
      this.settings = { ...settings, authentication: this.settings.authentication };
      setLogFormat(this.#operation.logFormat);
      if (fixed.length > 0) warn('these settings change only with a restart', { settings: fixed.join(', ') });
      log('reloaded the settings');
    } catch (error) {
      writeLog('error', 'could not reload, so the old settings stay', { cause: (error as Error).message });
    }
  }

  /** Whoever presses Ctrl-C does not want to wait. */
  async stop(signal: NodeJS.Signals): Promise<void> {
    this.#isStopping = true;
    const graceMs = signal === 'SIGTERM' ? this.#operation.shutdownGraceMs : 0;
    log('stopping', { signal, grace_ms: graceMs, active_sessions: this.#server.usage().sessions.active });
    const deadline = setTimeout(() => {
      writeLog('error', `still closing ${CLOSING_TIMEOUT_MS / 1000} s after the grace time, so ending now`);
      process.exit(1);
    }, graceMs + CLOSING_TIMEOUT_MS);
    await this.#server.close(graceMs);
    this.#monitor?.close();
    clearTimeout(deadline);
    log('stopped');
  }

  async #startMonitor(address: { host: string; port: number }): Promise<void> {
    const { startMonitor } = await import('../monitor/endpoints.js');
    this.#monitor = await startMonitor(address, {
      usage: this.#server.usage,
      isStopping: () => this.#isStopping,
      reachCluster: async (signal) => {
        const { cluster, authentication } = this.settings;
        // Where only table files name clusters, one that is down must not take the others out of service.
        if (cluster.nodes.length > 0) await reachCluster(cluster, authentication?.kind === 'cluster', signal);
      },
    }).catch(async (error: unknown) => {
      await this.#server.close();
      throw explainListening(error, address.host, address.port, '--monitor-');
    });
  }
}

/** Serves until interrupted. `greeting` makes what is printed around the psql line. SIGHUP calls `readSettings`. */
export async function serve(
  settings: ServeSettings,
  greeting: (psql: string) => string,
  readSettings?: () => ServeSettings,
): Promise<void> {
  const service = new Service(settings);
  const interrupted = interruption();
  const started = service.start();
  // Reloads take turns, and wait for the start.
  let lastTurn: Promise<unknown> = started;
  if (readSettings) process.on('SIGHUP', () => (lastTurn = lastTurn.then(() => service.reload(readSettings))));
  // Ctrl-C also ends the process that builds the engines' template, which is no failure to report.
  const first = await Promise.race([started, interrupted]);
  if (typeof first !== 'number')
    return started.then(
      () => service.stop(first),
      () => {},
    );
  console.log(greeting(`psql -h ${settings.host} -p ${first}`));
  await service.stop(await interrupted);
}
