import { existsSync } from 'node:fs';
import { join, resolve, win32 } from 'node:path';
import { exists, readBytes, readTextFile } from './text-file.js';

export interface KerberosLogin {
  readonly principal: string;
  readonly keytab: string;
  /** The path of krb5.conf. Without it the system's is used. */
  readonly configuration?: string;
}

type Options = Partial<Record<string, string>>;

const jaasToken = /\/\/.*|\/\*[^]*?\*\/|"(?:[^"\\\n]|\\.)*"|[{};=]|[^\s{};="]+/g;

/** The options of each Kerberos login module, by lower-case name. */
function readJaas(file: string): Options[] {
  const tokens = (readTextFile(file).match(jaasToken) ?? [])
    .filter((token) => !/^\/[/*]/.test(token))
    .map((token) => token.replace(/^"(.*)"$/, (_, text: string) => text.replace(/\\(["\\])/g, '$1')));
  const modules: Options[] = [];
  let options: Options = {};
  for (const [index, token] of tokens.entries()) {
    if (token.endsWith('Krb5LoginModule')) modules.push((options = {}));
    else if (token === ';') options = {};
    else if (token === '=') options[tokens[index - 1]?.toLowerCase() ?? ''] = tokens[index + 1];
  }
  return modules;
}

const withoutRealm = (principal?: string): string | undefined => principal?.replace(/@.*/, '');

/** Reads `jaas.conf`, `user.keytab` and `krb5.conf` of a directory. `principal` overrides the one in `jaas.conf`. */
export function readKerberosLogin(directory: string, principal?: string): KerberosLogin {
  const [jaas, configuration] = [resolve(directory, 'jaas.conf'), resolve(directory, 'krb5.conf')];
  const modules = exists(jaas) ? readJaas(jaas) : [];
  const module =
    modules.find((options) => options.principal && withoutRealm(options.principal) === withoutRealm(principal)) ??
    modules.find((options) => options.keytab ?? options.usekeytab);
  const name = principal || module?.principal;
  if (!name) throw new Error(`Kerberos needs a principal: set it in the settings or in ${jaas}.`);
  // A jaas.conf is often copied from another machine, with that machine's path.
  const named = module?.keytab?.replace(/^file:(\/\/)?/, '');
  const candidates = [...(named ? [named, win32.basename(named)] : []), 'user.keytab'];
  const keytab = candidates.map((path) => resolve(directory, path)).find((path) => existsSync(path));
  if (!keytab)
    throw new Error(`Kerberos needs a keytab: put it in ${join(directory, 'user.keytab')}, or name it in ${jaas}.`);
  // The library would only say that it found no key.
  readBytes(keytab);
  return { principal: name, keytab, ...(exists(configuration) && { configuration }) };
}
