import { createHash, generateKeyPair, randomBytes, X509Certificate } from 'node:crypto';
import { rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import forge from 'node-forge';
import { cacheDirectory } from '../config/cache-directory.js';
import { readPemIdentity } from '../config/key-stores.js';
import type { TlsIdentity } from '../wire/tls.js';
import { writePrivateFile } from './private-file.js';

const DAY_MS = 86_400_000;
const LIFETIME_MS = 825 * DAY_MS;
const RENEWAL_MS = 30 * DAY_MS;
const SubjectName = { dns: 2, ip: 7 };

/** By signature algorithm, RSA then ECDSA, as RFC 5929 has it. */
const BINDING_HASHES: Readonly<Record<string, string>> = {
  '1.2.840.113549.1.1.5': 'sha256',
  '1.2.840.113549.1.1.11': 'sha256',
  '1.2.840.113549.1.1.12': 'sha384',
  '1.2.840.113549.1.1.13': 'sha512',
  '1.2.840.10045.4.3.2': 'sha256',
  '1.2.840.10045.4.3.3': 'sha384',
  '1.2.840.10045.4.3.4': 'sha512',
};

function identityOf(certificate: string, key: string): TlsIdentity {
  const { raw } = new X509Certificate(certificate);
  const [, algorithm] = forge.asn1.fromDer(raw.toString('binary')).value as forge.asn1.Asn1[];
  const [oid] = algorithm!.value as forge.asn1.Asn1[];
  const hash = BINDING_HASHES[forge.asn1.derToOid(oid!.value as string)];
  return { certificate, key, binding: hash ? createHash(hash).update(raw).digest() : undefined };
}

export function readIdentity(certificateFile: string, keyFile: string): TlsIdentity {
  const { cert, key } = readPemIdentity(certificateFile, keyFile);
  return identityOf(cert, key);
}

/** A certificate and then its key, as PEM. */
export async function generateSelfSigned(): Promise<string> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const certificate = forge.pki.createCertificate();
  const name = [{ name: 'commonName', value: 'elastigres' }];
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  certificate.serialNumber = `01${randomBytes(15).toString('hex')}`;
  certificate.validity.notBefore = new Date(Date.now() - DAY_MS);
  certificate.validity.notAfter = new Date(Date.now() - DAY_MS + LIFETIME_MS);
  certificate.setSubject(name);
  certificate.setIssuer(name);
  const altNames = [
    ...['localhost', hostname()].map((value) => ({ type: SubjectName.dns, value })),
    ...['127.0.0.1', '::1'].map((ip) => ({ type: SubjectName.ip, ip })),
  ];
  certificate.setExtensions([
    { name: 'extKeyUsage', serverAuth: true },
    { name: 'subjectAltName', altNames },
  ]);
  certificate.sign(forge.pki.privateKeyFromPem(privateKey), forge.md.sha256.create());
  return forge.pki.certificateToPem(certificate) + privateKey;
}

/** Undefined if it is missing, damaged, about to expire, or others could have read or planted its key. */
function readKept(file: string): TlsIdentity | undefined {
  try {
    const { mode, uid } = statSync(file);
    if (process.getuid && (uid !== process.getuid() || (mode & 0o077) !== 0)) return undefined;
    const identity = readIdentity(file, file);
    const expiry = Date.parse(new X509Certificate(identity.certificate).validTo);
    return expiry > Date.now() + RENEWAL_MS ? identity : undefined;
  } catch {
    return undefined;
  }
}

/** The one in the cache directory, made if need be. Where that cannot be written, it lasts for this run. */
export async function selfSignedIdentity(log: (message: string) => void): Promise<TlsIdentity> {
  let pem: string | undefined;
  try {
    const file = join(cacheDirectory('tls'), 'self-signed.pem');
    const kept = readKept(file);
    if (kept) return kept;
    pem = await generateSelfSigned();
    // A planted file must not pass its owner on.
    rmSync(file, { force: true });
    writePrivateFile(file, pem);
    return readIdentity(file, file);
  } catch (error) {
    log(`the self-signed certificate will not be kept for the next run: ${(error as Error).message}`);
    pem ??= await generateSelfSigned();
    return identityOf(pem, pem);
  }
}
