import { join } from 'node:path';
import { exists } from './text-file.js';
import { oneOf, readPath, readSetting } from './values.js';

export const readAuthMode = oneOf('none', 'users', 'cluster');
export const readTlsMode = oneOf('off', 'on', 'required');

export type Authentication = { readonly kind: 'users'; readonly file: string } | { readonly kind: 'cluster' };

export interface TlsSettings {
  readonly mode: ReturnType<typeof readTlsMode>;
  /** Without them, a self-signed certificate is made. */
  readonly files?: { readonly certificate: string; readonly key: string };
}

export interface SecuritySettings {
  /** Absent when anyone may log in. */
  readonly authentication?: Authentication;
  readonly tls?: TlsSettings;
}

/** What the flags or the file say. */
export interface SecurityChoices {
  readonly auth?: string;
  readonly tls?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
}

export function usersFile(directory = 'etc'): string {
  return join(directory, 'users');
}

export function hasUsersFile(directory?: string): boolean {
  return exists(usersFile(directory));
}

function authenticationOf(choice: string | undefined, directory?: string): Authentication | undefined {
  const kind = readSetting('--auth', choice ?? (hasUsersFile(directory) ? 'users' : 'none'), readAuthMode);
  if (kind === 'none') return undefined;
  return kind === 'users' ? { kind, file: usersFile(directory) } : { kind };
}

function tlsOf({ tls = 'on', tlsCert, tlsKey }: SecurityChoices): TlsSettings {
  const mode = readSetting('--tls', tls, readTlsMode);
  if (tlsCert === undefined && tlsKey === undefined) return { mode };
  if (tlsCert === undefined || tlsKey === undefined) {
    throw new Error(
      'a certificate and its key go together. Give both --tls-cert and --tls-key, or both elastigres.tls.certificate and elastigres.tls.key.',
    );
  }
  const certificate = readSetting('--tls-cert', tlsCert, readPath);
  return { mode, files: { certificate, key: readSetting('--tls-key', tlsKey, readPath) } };
}

/** The file's choices have been checked, so an error here is about a flag. */
export function securitySettings(flags: SecurityChoices, file: SecurityChoices, directory?: string): SecuritySettings {
  return {
    authentication: authenticationOf(flags.auth ?? file.auth, directory),
    tls: tlsOf({
      tls: flags.tls ?? file.tls,
      tlsCert: flags.tlsCert ?? file.tlsCert,
      tlsKey: flags.tlsKey ?? file.tlsKey,
    }),
  };
}
