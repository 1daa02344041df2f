import { cp, mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { KerberosLogin } from '../../config/hadoop-kerberos.js';
import { Shipped, type Orders } from './protocol.js';

let mapper: Promise<Uint8Array> | undefined;

async function bundleMapper(): Promise<Uint8Array> {
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('mapper.js', import.meta.url))],
    bundle: true,
    write: false,
    platform: 'node',
    target: 'node20',
    external: ['koffi'],
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__filename' },
    logLevel: 'silent',
  });
  return outputFiles[0]!.contents;
}

/** Native code cannot be bundled. */
async function copyKoffi(directory: string): Promise<void> {
  const koffi = createRequire(import.meta.url).resolve('koffi');
  const binary = `@koromix/koffi-${process.platform}-${process.arch}`;
  const packages = { koffi, [binary]: createRequire(koffi).resolve(binary) };
  const filter = async (path: string): Promise<boolean> =>
    /\.(c?js|json|node)$/.test(path) || (await stat(path)).isDirectory();
  for (const [name, entry] of Object.entries(packages))
    await cp(dirname(entry), join(directory, 'node_modules', name), { recursive: true, dereference: true, filter });
}

/** Writes what each task gets a copy of. `login` is given only where the cluster wants Kerberos. */
export async function writePayload(parent: string, orders: Orders, login?: KerberosLogin): Promise<void> {
  const directory = join(parent, Shipped.directory);
  const put = (name: string, content: string | Uint8Array): Promise<void> =>
    writeFile(join(directory, name), content, { mode: 0o600 });
  await mkdir(directory, { mode: 0o700 });
  await put(Shipped.mapper, await (mapper ??= bundleMapper()));
  // JSON has no Infinity, which a retry policy may hold.
  await put(
    Shipped.orders,
    JSON.stringify(orders, (_, value: unknown) => (value === Infinity ? Number.MAX_VALUE : value)),
  );
  if (!login) return;
  await put(Shipped.keytab, await readFile(login.keytab));
  if (login.configuration) await put(Shipped.kerberos, await readFile(login.configuration));
  await copyKoffi(directory);
}
