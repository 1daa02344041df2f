// MIT Kerberos, called in the system's own library, so that installing needs no compiler.
import { promisify } from 'node:util';
import koffi from 'koffi';
import { KerberosError } from './error.js';

type Handle = [unknown];
interface Bytes {
  length: number;
  value: unknown;
}

const libraries = ['libgssapi_krb5.so.2', 'libgssapi_krb5.dylib', '/opt/homebrew/opt/krb5/lib/libgssapi_krb5.dylib'];
const INITIATE = 1;
const MAJOR_STATUS = 1;
const MINOR_STATUS = 2;
const ERROR_BITS = 0xffff0000;
const KDC_UNREACHABLE = -1765328228;

export const kerberosOid = Buffer.from('2a864886f712010202', 'hex');
const principalNameOid = Buffer.from('2a864886f71201020201', 'hex');
const serviceNameOid = Buffer.from('2a864886f71201020104', 'hex');

function openLibrary(): ReturnType<typeof koffi.load> {
  for (const name of libraries) {
    try {
      return koffi.load(name);
    } catch {
      continue;
    }
  }
  throw new KerberosError(
    "Kerberos needs MIT's libgssapi_krb5. Install libgssapi-krb5-2 (Debian), krb5-libs (Red Hat) or krb5 (Homebrew).",
  );
}

// Looking a KDC up takes more stack than the default.
koffi.config({ async_stack_size: 1 << 20 });
koffi.struct('GssBuffer', { length: 'size_t', value: 'void *' });
koffi.struct('GssOid', { length: 'uint32', elements: 'void *' });
koffi.struct('GssOidSet', { count: 'size_t', elements: 'GssOid *' });
koffi.struct('GssPair', { key: 'str', value: 'str' });
koffi.struct('GssStore', { count: 'uint32', elements: 'GssPair *' });

const library = openLibrary();
const declare = (name: string, parameters: string): ReturnType<typeof library.func> =>
  library.func(`uint32 gss_${name}(_Out_ int32 *minor, ${parameters})`);

const importName = declare('import_name', 'GssBuffer *text, GssOid *type, _Out_ void **name');
const acquireCredential = declare(
  'acquire_cred_from',
  'void *name, uint32 time, GssOidSet *mechanisms, int usage, GssStore *store, _Out_ void **credential, void *, void *',
);
const initContext = declare(
  'init_sec_context',
  'void *credential, _Inout_ void **context, void *target, GssOid *mechanism, uint32 flags, uint32 time, ' +
    'void *bindings, void *input, void *, _Out_ GssBuffer *output, void *, void *',
);
const displayStatus = declare(
  'display_status',
  'int32 status, int type, GssOid *mechanism, _Inout_ uint32 *more, _Out_ GssBuffer *text',
);
const releaseName = declare('release_name', '_Inout_ void **name');
const releaseCredential = declare('release_cred', '_Inout_ void **credential');
const releaseBuffer = declare('release_buffer', 'GssBuffer *buffer');
const deleteContext = declare('delete_sec_context', '_Inout_ void **context, void *');

const oidOf = (elements: Buffer): object => ({ length: elements.length, elements });

function take(bytes: Bytes): Buffer {
  if (!bytes.value) return Buffer.alloc(0);
  const copy = Buffer.from(koffi.decode(bytes.value, 'uint8', Number(bytes.length)) as Uint8Array);
  releaseBuffer([0], bytes);
  return copy;
}

function describe(status: number, type: number): string {
  const text = { length: 0, value: null };
  displayStatus([0], status | 0, type, null, [0], text);
  return take(text).toString();
}

/** On a thread of the pool, as the library may wait for a KDC. */
async function call(operation: ReturnType<typeof declare>, ...args: unknown[]): Promise<void> {
  const minor: [number] = [0];
  const major = (await promisify(operation.async)(minor, ...args)) as number;
  if ((major & ERROR_BITS) === 0) return;
  const reason = minor[0] === 0 ? describe(major, MAJOR_STATUS) : describe(minor[0], MINOR_STATUS);
  throw new KerberosError(reason, minor[0] === KDC_UNREACHABLE);
}

function name(text: string, type: Buffer, handle: Handle): Promise<void> {
  const value = Buffer.from(text);
  return call(importName, { length: value.length, value }, oidOf(type), handle);
}

/**
 * The token that opens a context with `service@host`. The library keeps tickets in `cache`, and gets new ones
 * with the keytab once half their life has passed.
 */
export async function initialToken(principal: string, keytab: string, cache: string, service: string): Promise<Buffer> {
  const [client, target, credential, context]: [Handle, Handle, Handle, Handle] = [[null], [null], [null], [null]];
  const elements = [
    { key: 'client_keytab', value: `FILE:${keytab}` },
    { key: 'ccache', value: cache },
  ];
  const mechanism = oidOf(kerberosOid);
  const token = { length: 0, value: null };
  try {
    await name(principal, principalNameOid, client);
    await name(service, serviceNameOid, target);
    const mechanisms = { count: 1, elements: mechanism };
    const store = { count: elements.length, elements };
    await call(acquireCredential, client[0], 0, mechanisms, INITIATE, store, credential, null, null);
    await call(initContext, credential[0], context, target[0], mechanism, 0, 0, null, null, null, token, null, null);
    return take(token);
  } finally {
    deleteContext([0], context, null);
    releaseCredential([0], credential);
    releaseName([0], target);
    releaseName([0], client);
  }
}
