// A real MIT Kerberos KDC on a loopback port.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { install } from '#src/local/conda.js';
import { loopback, reservePort } from '#src/local/port.js';
import { createWorkingDirectory, Supervised } from '#src/local/supervised.js';

const realm = 'EXAMPLE.TEST';

export type Kdc = Awaited<ReturnType<typeof startKdc>>;

function configurationOf(directory: string, address: string) {
  return `[libdefaults]
default_realm = ${realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1

[realms]
${realm} = {
  kdc = ${address}
  kdc_listen = ${address}
  kdc_tcp_listen = ${address}
  database_name = ${join(directory, 'principals')}
  key_stash_file = ${join(directory, 'stash')}
}

[logging]
kdc = STDERR
`;
}

export async function startKdc() {
  const prefix = await install({ name: 'MIT Kerberos', packages: ['krb5=1.21'] }, console.error);
  const directory = createWorkingDirectory();
  const configuration = join(directory, 'krb5.conf');
  writeFileSync(configuration, configurationOf(directory, `${loopback}:${await reservePort()}`));
  const env = { ...process.env, KRB5_CONFIG: configuration, KRB5_KDC_PROFILE: '/dev/null' };
  const run = (program: string, ...args: string[]) => promisify(execFile)(join(prefix, program), args, { env });
  const admin = (...args: string[]) => run('sbin/kadmin.local', '-p', 'admin', ...args);

  /** Creates principals, and returns a keytab that holds their keys. */
  async function createKeytab(file: string, names: string[], { ticketLife = '10h' } = {}) {
    const keytab = join(directory, file);
    for (const name of names) await admin('addprinc', '-randkey', '-maxlife', ticketLife, name);
    await admin('ktadd', '-k', keytab, ...names);
    return keytab;
  }

  await run('sbin/kdb5_util', 'create', '-s', '-P', 'master-secret');
  const serviceKeytab = await createKeytab('service.keytab', ['hadoop/localhost', 'HTTP/localhost']);
  const keytab = await createKeytab('user.keytab', ['loader']);
  const kdc = new Supervised({ name: 'The KDC', command: [join(prefix, 'sbin/krb5kdc'), '-n'], env }, directory);
  await kdc.ready(() => run('bin/kinit', '-c', 'MEMORY:', '-k', '-t', keytab, 'loader'));
  return {
    realm,
    /** The path of krb5.conf. */
    configuration,
    /** A user, whose key is in `keytab`. */
    principal: `loader@${realm}`,
    keytab,
    /** Holds hadoop/localhost and HTTP/localhost. */
    serviceKeytab,
    createKeytab,
    log: () => readFileSync(join(directory, 'output.log'), 'utf8'),
    stop: () => kdc.stop(),
  };
}
