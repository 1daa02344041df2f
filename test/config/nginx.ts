import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { install } from '#src/local/conda.js';
import { loopback, reservePort } from '#src/local/port.js';
import { startService } from '#src/local/service.js';

/** A real nginx. `servers` makes its server blocks, for as many loopback ports as it has names. */
export async function startNginx<Name extends string>(names: Name[], servers: (ports: Record<Name, number>) => string) {
  const prefix = await install({ name: 'nginx', packages: ['nginx'] }, console.error);
  const free = await Promise.all(names.map(() => reservePort()));
  const ports = Object.fromEntries(names.map((name, i) => [name, free[i]])) as Record<Name, number>;
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  // Root's default is a group that not every system has.
  const user = process.getuid?.() === 0 ? 'user root;' : '';
  const settings = `${user} daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${temporary.join(' ')} ${servers(ports)} }`;
  const { stop } = await startService(
    {
      launch: ({ directory }) => ({
        name: 'nginx',
        command: [join(prefix, 'sbin/nginx'), '-p', directory, '-c', 'nginx.conf', '-e', 'stderr'],
        files: { 'nginx.conf': settings },
      }),
      probe: async () => {
        const socket = connect(free.at(-1)!, loopback);
        await once(socket, 'connect');
        socket.destroy();
        return `https://${loopback}:${free.at(-1)}`;
      },
    },
    { log: () => {} },
  );
  return { ports, stop };
}
