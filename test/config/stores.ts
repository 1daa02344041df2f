import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { install } from '#src/local/conda.js';
import { temporaryDirectory } from '../support/processes.js';

async function tool(name: string, packages: string[]) {
  return which.sync(name, { nothrow: true }) ?? join(await install({ name, packages }, console.error), 'bin', name);
}

const [opensslPath, keytoolPath] = [await tool('openssl', ['openssl=3']), await tool('keytool', ['openjdk=21'])];

/** A configuration directory, whose `elasticsearch` folder holds what the real openssl and keytool make. */
export const etc = join(temporaryDirectory(), 'etc');
export const inStores = (name: string) => join(etc, 'elasticsearch', name);
for (const folder of ['catalog', 'elasticsearch']) mkdirSync(join(etc, folder), { recursive: true });

const run = (path: string, line: string) => promisify(execFile)(path, line.split(' '), { cwd: inStores('') });
export const openssl = (line: string) => run(opensslPath, line);
export const keytool = (line: string) =>
  run(keytoolPath, `-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -noprompt ${line}`);

const RSA = 'rsa:2048';
const EC = 'ec -pkeyopt ec_paramgen_curve:P-256';

async function issue(name: string, key: string, issuer: string | undefined, extension: string) {
  const signing = issuer ? ` -CA ${issuer}.pem -CAkey ${issuer}-key.pem` : '';
  await openssl(
    `req -x509 -newkey ${key} -noenc -days 30 -subj /CN=${name} -keyout ${name}-key.pem -out ${name}.pem -addext ${extension}${signing}`,
  );
}

const AUTHORITY = 'basicConstraints=critical,CA:true';
const LEAF = 'basicConstraints=CA:false';
await issue('root-ca', RSA, undefined, AUTHORITY);
await Promise.all([
  issue('stranger', EC, undefined, AUTHORITY),
  issue('server', EC, 'root-ca', `${LEAF} -addext subjectAltName=IP:127.0.0.1`),
  issue('misnamed', EC, 'root-ca', `${LEAF} -addext subjectAltName=DNS:other.example`),
  issue('curve', EC, 'root-ca', LEAF),
  // Its chain has an intermediate, which the server does not know.
  issue('middle', EC, 'root-ca', AUTHORITY).then(() => issue('esnode', RSA, 'middle', LEAF)),
]);
writeFileSync(
  inStores('esnode.pem'),
  ['esnode.pem', 'middle.pem'].map((name) => readFileSync(inStores(name))).join(''),
);

export function writeCatalog(...lines: string[]) {
  writeFileSync(join(etc, 'catalog', 'elasticsearch.properties'), lines.join('\n'));
}
