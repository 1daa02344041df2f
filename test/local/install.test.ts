import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runModule, temporaryDirectory } from '../support/processes.js';

/** A machine whose PATH holds only the given scripts. */
function machine(scripts: Record<string, string>) {
  const home = temporaryDirectory();
  for (const [name, script] of Object.entries(scripts))
    writeFileSync(join(home, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}`, { mode: 0o755 });
  return { PATH: home, HOME: home, ELASTIGRES_CACHE: join(home, 'cache'), MAMBA_EXE: '', CONDA_EXE: '' };
}

function install(env: NodeJS.ProcessEnv) {
  const source = `import { install } from '#src/local/conda.js';
    console.log(await install({ name: 'Sample', packages: ['sample=1'] }, console.error));`;
  return runModule(source, { ...env, PATH: `${env.PATH}:/usr/bin:/bin` }).ended;
}

test('runs that start together install once', async () => {
  const env = machine({ micromamba: 'echo run >>"$HOME/runs"; mkdir "$5"; sleep 1; touch "$5/whole"' });
  for (const { stdout } of await Promise.all([install(env), install(env), install(env)]))
    assert.ok(existsSync(join(stdout.trim(), 'whole')));
  assert.equal(readFileSync(join(env.HOME, 'runs'), 'utf8'), 'run\n');
});

test('an installation that broke off is reported, and made afresh next time', async () => {
  const env = machine({
    micromamba: 'mkdir "$5"; [ -e "$HOME/tried" ] && exit; touch "$HOME/tried" "$5/half"; echo connection lost; exit 1',
  });
  assert.match((await install(env)).stderr, /Installing Sample failed with status 1.*connection lost/s);
  const { status, stdout } = await install(env);
  assert.equal(status, 0);
  assert.equal(existsSync(join(stdout.trim(), 'half')), false);
});

for (const [situation, scripts, advice] of [
  ['nothing to install with', {}, /Install micromamba.*install Docker.*set ES_URL/s],
  ['a Docker client and no engine', { docker: 'exit 1' }, /Install micromamba.*start the Docker engine.*set ES_URL/s],
] as const) {
  test(`a machine with ${situation} is told what to do`, async () => {
    const source = `import { startOpenSearch } from '#src/local/opensearch.js';
      await startOpenSearch({ log() {} }).catch((error) => console.log(error.message));`;
    assert.match((await runModule(source, machine(scripts)).ended).stdout, advice);
  });
}
