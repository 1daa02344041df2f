import type { TlsSettings } from '../config/security.js';
import { TlsAcceptor, type TlsPolicy } from '../wire/tls.js';

/** Given files are checked at once. A self-signed certificate, and the library for it, wait for their first client. */
export async function tlsPolicy(
  { mode, files }: TlsSettings,
  log: (message: string) => void,
): Promise<TlsPolicy | undefined> {
  if (mode === 'off') return undefined;
  const load = async (): Promise<TlsAcceptor> => {
    const { readIdentity, selfSignedIdentity } = await import('./certificate.js');
    if (!files) return new TlsAcceptor(await selfSignedIdentity(log));
    try {
      return new TlsAcceptor(readIdentity(files.certificate, files.key));
    } catch (error) {
      const advice = 'TLS for clients needs a certificate and its key, as PEM and with no passphrase.';
      throw new Error(`${(error as Error).message} ${advice}`);
    }
  };
  let acceptor = files && Promise.resolve(await load());
  return { acceptor: () => (acceptor ??= load()), isRequired: mode === 'required' };
}
