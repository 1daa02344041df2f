import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { handOver, unprivilegedAccount } from '#src/local/account.js';
import { startOpenSearch } from '#src/local/opensearch.js';
import { loopback, reservePort } from '#src/local/port.js';
import type { Service } from '#src/local/service.js';
import { temporaryDirectory } from '../support/processes.js';

/** A real node, which comes back with its data and its ports. */
class Node {
  #service: Service | undefined;
  #processId = 0;

  constructor(
    readonly name: string,
    readonly url: string,
    private readonly settings: Record<string, unknown>,
  ) {}

  async start() {
    this.#service = await startOpenSearch({ heapMb: 320, settings: this.settings, log() {} });
    const { nodes } = await (await fetch(`${this.url}/_nodes/_local/process`)).json();
    this.#processId = Object.values<{ process: { id: number } }>(nodes)[0]!.process.id;
  }

  /** Its scrolls and points in time. */
  async openContexts() {
    const { nodes } = await (await fetch(`${this.url}/_nodes/_local/stats/indices/search`)).json();
    return Object.values<{ indices: { search: { open_contexts: number } } }>(nodes)[0]!.indices.search.open_contexts;
  }

  async kill() {
    const service = this.#service;
    this.#service = undefined;
    if (service) process.kill(this.#processId, 'SIGKILL');
    await service?.stop();
  }
}

/** Both hold data. Only the first may manage the cluster, since of two that may, neither could alone. */
export async function twoNodes() {
  const directory = temporaryDirectory();
  chmodSync(directory, 0o755);
  const managerPort = await reservePort();
  const node = async (name: string, own: object) => {
    const [data, port] = [join(directory, name), await reservePort()];
    mkdirSync(data);
    handOver(data, unprivilegedAccount());
    return new Node(name, `http://${loopback}:${port}`, {
      'node.name': name,
      'http.port': port,
      'path.data': data,
      'discovery.type': 'zen',
      'discovery.seed_hosts': [`${loopback}:${managerPort}`],
      'cluster.initial_cluster_manager_nodes': ['first'],
      'search.keep_alive_interval': '1s',
      ...own,
    });
  };
  return {
    first: await node('first', { 'transport.port': managerPort }),
    second: await node('second', { 'node.roles': ['data'] }),
  };
}
