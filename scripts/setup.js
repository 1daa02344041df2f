// Makes a bare clone ready to run. It can use no dependency, as it is what installs them.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const root = new URL('..', import.meta.url);

function packagesIn(lockFile) {
  const file = new URL(lockFile, root);
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).packages : {};
}

function dependenciesAreCurrent() {
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) =>
      path === '' || (installed[path] ? installed[path].version === version : optional),
  );
}

function run(command, advice) {
  // Standard output is left to the command that is being set up.
  const { status } = spawnSync(command, { cwd: root, shell: true, stdio: ['ignore', 2, 2] });
  if (status === 0) return;
  console.error(`"${command}" failed. ${advice}`);
  process.exit(status ?? 1);
}

if (!dependenciesAreCurrent()) {
  console.error('Installing dependencies...');
  // The options of an npm that runs this script, such as --global, would pass on to this one.
  const here = '--global=false --location=project --dry-run=false';
  // Two packages under the Kafka client ask for Node 22, and warn of it, though they run on 20.
  const quietly = '--no-audit --no-fund --loglevel=error';
  run(
    `npm ci ${here} --include=dev --ignore-scripts ${quietly}`,
    'Check that npm can reach its registry, and that you may write to this directory.',
  );
}
run('npm run --silent build', 'Mend the errors above.');
// Refuses an old Node.js.
await import('../dist/cli/manifest.js');
