import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, runCli, temporaryDirectory } from '../support/processes.js';
import { WireClient } from '../support/wire-client.js';

/** `elastigres serve` as a process, with a catalog file and a monitor. */
export async function startService(properties: string[], flags: string[] = []) {
  const directory = join(temporaryDirectory(), 'etc');
  mkdirSync(join(directory, 'catalog'), { recursive: true });
  const configure = (lines: string[]) =>
    writeFileSync(join(directory, 'catalog/elasticsearch.properties'), lines.join('\n'));
  configure(properties);
  const { child, ended, printed } = runCli(
    ['serve', '--port', '0', '--monitor-port', '0', '--config', directory, ...flags],
    { ES_URL: '' },
  );
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const events = (message: RegExp) =>
    log
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((event) => message.test(event.message));
  const logged = async (message: RegExp, index = 0) => {
    await eventually(() => events(message).length > index);
    return events(message)[index];
  };
  await printed(/psql/);
  const { port, monitor_port } = await logged(/^listening/);
  return {
    child,
    ended,
    port: port as number,
    directory,
    events,
    logged,
    login: () => WireClient.login(`postgres://alice@127.0.0.1:${port}`),
    async get(path: string) {
      const response = await fetch(`http://127.0.0.1:${monitor_port}${path}`);
      return `${response.status} ${(await response.text()).trim()}`;
    },
    /** Resolves to the event that says how it went. */
    reload(lines: string[]) {
      configure(lines);
      const outcome = /^(reloaded|could not reload)/;
      const reloading = logged(outcome, events(outcome).length);
      child.kill('SIGHUP');
      return reloading;
    },
  };
}

export function clusterKeys(url: string) {
  const { hostname, port } = new URL(url);
  return [`elasticsearch.host=${hostname}`, `elasticsearch.port=${port}`];
}
