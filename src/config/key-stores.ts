// Key and trust stores as options for Node's TLS. A store is known by its content, as Java knows it.
import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { createRequire } from 'node:module';
import type forge from 'node-forge';
import { readBytes } from './text-file.js';

/** A certificate chain and its key, as PEM. The key is not encrypted. */
export interface ClientIdentity {
  readonly cert: string;
  readonly key: string;
}

export interface Trust {
  readonly ca: string[];
  /** As in Java, any certificate of the store is trusted, and not only a root. */
  readonly allowPartialTrustChain: true;
}

interface Store {
  readonly certificates: readonly X509Certificate[];
  /** Not opened until they are wanted, as a trust store's reader may not have their password. */
  readonly keys: (password: string) => readonly KeyObject[];
}

// Most runs open no Java store, and the libraries are slow to load.
const load = createRequire(import.meta.url);

const JKS_MAGIC = 'feedfeed';
const JCEKS_MAGIC = 'cececece';
const DER_SEQUENCE = 0x30;
const PEM_BLOCK = /-----BEGIN ([A-Z0-9 ]+)-----.*?-----END \1-----/gs;

/** A library's own message may quote what it read. */
function explained<Result>(problem: string, read: () => Result): Result {
  try {
    return read();
  } catch {
    throw new Error(problem);
  }
}

function wrongPassword(file: string, what: string, password: string): string {
  const cause = password === '' ? 'it needs a password' : 'the password is wrong';
  return `cannot open ${what}${file}: ${cause}, or the file is damaged.`;
}

function openPem(file: string, text: string): Store {
  const blocks = (label: RegExp): string[] =>
    [...text.matchAll(PEM_BLOCK)].filter((block) => label.test(block[1]!)).map(([block]) => block);
  return {
    certificates: blocks(/CERTIFICATE$/).map((pem) =>
      explained(`${file} holds a damaged certificate.`, () => new X509Certificate(pem)),
    ),
    keys: (passphrase) =>
      blocks(/PRIVATE KEY$/).map((key) =>
        explained(wrongPassword(file, 'the key in ', passphrase), () => createPrivateKey({ key, passphrase })),
      ),
  };
}

function openJks(file: string, bytes: Buffer, password: string): Store {
  const jks = load('jks-js') as typeof import('jks-js');
  return explained(wrongPassword(file, '', password), () => {
    const entries = jks.parseJks(bytes, password);
    return {
      certificates: entries
        .flatMap((entry) => ('chain' in entry ? entry.chain : [entry.cert]))
        .map(({ value }) => new X509Certificate(value)),
      keys: (keyPassword) =>
        entries
          .filter((entry) => 'chain' in entry)
          .map(({ protectedPrivateKey }) =>
            explained(wrongPassword(file, 'the key in ', keyPassword), () =>
              createPrivateKey(jks.decrypt(protectedPrivateKey, keyPassword)),
            ),
          ),
    };
  });
}

function decryptPkcs12(bytes: Buffer, password: string): forge.pkcs12.Pkcs12Pfx {
  const { asn1, pkcs12, util } = load('node-forge') as typeof forge;
  const store = asn1.fromDer(bytes.toString('binary'));
  try {
    return pkcs12.pkcs12FromAsn1(store, password);
  } catch (error) {
    // Beyond ASCII, modern ciphers take the password as UTF-8 and the checksum as UTF-16. The library has one spelling
    // for both, so the checksum is left out, and a wrong password fails in decrypting.
    const utf8 = util.encodeUtf8(password);
    if (utf8 === password) throw error;
    return pkcs12.pkcs12FromAsn1({ ...store, value: (store.value as forge.asn1.Asn1[]).slice(0, 2) }, utf8);
  }
}

/** Node's own reader gives out no certificates, and refuses the ciphers of Java 8 and OpenSSL 1. */
function openPkcs12(file: string, bytes: Buffer, password: string): Store {
  const { asn1, pki } = load('node-forge') as typeof forge;
  const der = (value: forge.asn1.Asn1): Buffer => Buffer.from(asn1.toDer(value).getBytes(), 'binary');
  return explained(wrongPassword(file, '', password), () => {
    const bags = decryptPkcs12(bytes, password).safeContents.flatMap(({ safeBags }) => safeBags);
    // The library parses RSA, and leaves other kinds as ASN.1.
    const certificates = bags
      .filter(({ type }) => type === pki.oids.certBag)
      .map((bag) => new X509Certificate(der(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1)));
    const keys = bags
      .filter(({ type }) => type === pki.oids.keyBag || type === pki.oids.pkcs8ShroudedKeyBag)
      .map((bag) =>
        createPrivateKey(bag.key ? pki.privateKeyToPem(bag.key) : { key: der(bag.asn1), format: 'der', type: 'pkcs8' }),
      );
    return { certificates, keys: () => keys };
  });
}

function openStore(file: string, password: string): Store {
  const bytes = readBytes(file);
  const magic = bytes.toString('hex', 0, 4);
  if (magic === JKS_MAGIC) return openJks(file, bytes, password);
  if (magic === JCEKS_MAGIC)
    throw new Error(`${file} is a JCEKS store. Convert it with "keytool -importkeystore -deststoretype PKCS12".`);
  if (bytes.includes('-----BEGIN ')) return openPem(file, bytes.toString());
  // A PKCS #12 file is a sequence that starts with the number 3.
  if (bytes[0] === DER_SEQUENCE && bytes.subarray(2, 9).includes('020103', 0, 'hex'))
    return openPkcs12(file, bytes, password);
  throw new Error(`${file} is not a PEM, JKS or PKCS #12 file. PEM must be saved as ASCII or UTF-8.`);
}

function chainOf(leaf: X509Certificate, certificates: readonly X509Certificate[]): X509Certificate[] {
  const chain = [leaf];
  for (;;) {
    const last = chain.at(-1)!;
    const issuer = certificates.find(
      (other) => last.checkIssued(other) && !chain.some(({ raw }) => raw.equals(other.raw)),
    );
    if (!issuer) return chain;
    chain.push(issuer);
  }
}

function identityOf(
  certificateFile: string,
  certificates: readonly X509Certificate[],
  keyFile: string,
  [key]: readonly KeyObject[],
): ClientIdentity {
  if (!key) throw new Error(`${keyFile} holds no private key.`);
  const leaf = certificates.find((certificate) => certificate.checkPrivateKey(key));
  if (!leaf) throw new Error(`${certificateFile} holds no certificate for the key in ${keyFile}.`);
  return { cert: chainOf(leaf, certificates).join(''), key: key.export({ type: 'pkcs8', format: 'pem' }).toString() };
}

/** The first key of a JKS, PKCS #12 or PEM file, with its chain. */
export function readKeyStore(file: string, password = '', keyPassword = password): ClientIdentity {
  const { certificates, keys } = openStore(file, password);
  return identityOf(file, certificates, file, keys(keyPassword));
}

export function readPemIdentity(certificateFile: string, keyFile: string, keyPassword = ''): ClientIdentity {
  const { certificates } = openStore(certificateFile, '');
  return identityOf(certificateFile, certificates, keyFile, openStore(keyFile, '').keys(keyPassword));
}

/** Every certificate of a JKS, PKCS #12 or PEM file. */
export function readTrustStore(file: string, password = ''): Trust {
  const { certificates } = openStore(file, password);
  if (certificates.length === 0) throw new Error(`${file} holds no certificate.`);
  return { ca: certificates.map(String), allowPartialTrustChain: true };
}
