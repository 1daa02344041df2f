// The only file that knows PGlite's internals, and the layout of PostgreSQL's memory inside it.
import { readFile } from 'node:fs/promises';
import { PGlite, type Extension } from '@electric-sql/pglite';
import { file_fdw } from '@electric-sql/pglite/contrib/file_fdw';
import { claimHeap, recordHeap, type MemoryAccount } from '../memory-account.js';
import { INITDB_ARGUMENTS, PROCESS_ID_SETTING, SERVER_SETTINGS, SWITCHES } from '../template-sql.js';

type Imports = Record<'env', Record<string, unknown>>;

declare const WebAssembly: {
  compile(bytes: Uint8Array): Promise<object>;
  instantiate(compiled: object, imports: Imports): Promise<{ exports: { emscripten_get_sbrk_ptr(): number } }>;
};

type CFunction = (...values: number[]) => number;

type CFunctionName =
  | 'DefineCustomBoolVariable'
  | 'DefineCustomIntVariable'
  | 'PostgresMainLongJmp'
  | 'PostgresMainLoopOnce'
  | 'PostgresSendReadyForQueryIfNecessary'
  | 'SetUserIdAndSecContext'
  | 'errcode'
  | 'errfinish'
  | 'errmsg_internal'
  | 'errstart'
  | 'find_option'
  | 'free'
  | 'malloc'
  | 'pgl_pq_flush'
  | 'pgl_set_rw_cbs'
  | 'pq_buffer_remaining_data';

type CVariableName =
  'ExecutorCheckPerms_hook' | 'InterruptPending' | 'MyLatch' | 'MyProc' | 'QueryCancelPending' | 'TransamVariables';

interface FileNode {
  node_ops: { getattr(node: FileNode): object };
}

interface Runtime extends Record<`_${CFunctionName}`, CFunction>, Record<`_${CVariableName}`, number> {
  readonly HEAPU8: Uint8Array;
  readonly FS: {
    readonly ErrnoError: new (errno: number) => Error;
    makedev(major: number, minor: number): number;
    registerDevice(id: number, operations: object): void;
    mkdev(path: string, id: number): FileNode;
  };
  addFunction(callback: CFunction, signature: string): number;
  UTF8ToString(address: number): string;
  stackSave(): number;
  stackRestore(pointer: number): void;
}

/** A file that PostgreSQL reads from start to end. `open` and `read` report an I/O error by `false` and `undefined`. */
export interface Device {
  size(): number;
  open(): boolean;
  /** Fills the start of `target` and says how far. Zero is the end of the file. */
  read(target: Uint8Array): number | undefined;
}

export interface Refusal {
  readonly code: string;
  readonly message: string;
}

const BOOTSTRAP_SUPERUSER_OID = 10;
const SECURITY_LOCAL_USERID_CHANGE = 1;
const ERROR_LEVEL = 21;
const PGC_INTERNAL = 0;
const PGC_USERSET = 6;
const GUC_NO_SHOW_ALL = 4;
const EIO = 29;
const DEVICE_MAJOR = 80;
/** The exit status by which PGlite stands in for the jump back to PostgreSQL's main loop after an error. */
const MAIN_LOOP_JUMP = 100;
const OFFSET = { listLength: 4, listElements: 12, permissionRelation: 4, settingDescription: 12, waitEvent: 648 };
const WAIT_EVENT_PG_SLEEP = 0x09000003;

export async function compileBackend(): Promise<object> {
  return WebAssembly.compile(await readFile(new URL('pglite.wasm', import.meta.resolve('@electric-sql/pglite'))));
}

/** One PostgreSQL backend, driven synchronously. */
export class Backend {
  /** Gives PostgreSQL the time of day, in milliseconds. */
  clock: () => number = Date.now;
  /** Called over and over during `pg_sleep`, which spins unless this blocks for a moment. */
  onSleep: (() => void) | undefined;
  /** Names the limit that last kept the heap from growing. */
  memoryRefusal: string | undefined;
  #memory: MemoryAccount | undefined;
  #database!: PGlite;
  #runtime!: Runtime;
  #input: Uint8Array = new Uint8Array(0);
  #onOutput: (bytes: Uint8Array) => void = () => {};
  #processIdAddress = 0;
  #heapEndAddress = 0;
  #deviceCount = 0;
  #lastLogLine = '';

  /** Runs initdb first if the directory is empty. */
  static async start(dataDirectory: string, compiled: object, ownSettings = {}): Promise<Backend> {
    const backend = new Backend();
    const settings = Object.entries({ ...SERVER_SETTINGS, ...ownSettings }).flatMap(([name, value]) => [
      '-c',
      `${name}=${value}`,
    ]);
    backend.#database = await PGlite.create({
      dataDir: `file://${dataDirectory}`,
      pgliteWasmModule: compiled,
      initDbStartParams: INITDB_ARGUMENTS,
      startParams: ['--single', '-j', ...settings],
      extensions: { file_fdw, host: backend.#hostExtension(compiled) },
      onStderr: (line) => {
        backend.#lastLogLine = line;
        return false;
      },
    });
    backend.#runtime = backend.#database.Module as unknown as Runtime;
    backend.#takeOverSocket();
    backend.#defineSettings();
    return backend;
  }

  /** Shuts down cleanly, which only a directory that will be used again needs. */
  async stop(): Promise<void> {
    await this.#database.close();
  }

  /**
   * Runs frontend messages. The bytes given to `onOutput` are valid only during that call. Unlike PGlite's own loop,
   * this one lets a trap, a stack overflow or an exit through: the backend is unusable after any of them.
   */
  exchange(messages: Uint8Array, onOutput: (bytes: Uint8Array) => void): void {
    const runtime = this.#runtime;
    this.#input = messages;
    this.#onOutput = onOutput;
    while (this.#input.length > 0 || runtime._pq_buffer_remaining_data() > 0) {
      const stack = runtime.stackSave();
      try {
        runtime._PostgresMainLoopOnce();
      } catch (thrown) {
        if ((thrown as { status?: number }).status !== MAIN_LOOP_JUMP) {
          throw thrown instanceof Error ? thrown : new Error(`PostgreSQL exited: ${this.#lastLogLine}`);
        }
        runtime.stackRestore(stack);
        runtime._PostgresMainLongJmp();
      }
    }
    runtime._PostgresSendReadyForQueryIfNecessary();
    this.flushOutput();
  }

  /** May be called from a device's `read`. */
  flushOutput(): void {
    this.#runtime._pgl_pq_flush();
  }

  /** Call between transactions. PostgreSQL then refuses every change of role, as in a security-definer function. */
  confineTo(roleOid: number): void {
    this.#runtime._SetUserIdAndSecContext(roleOid, SECURITY_LOCAL_USERID_CHANGE);
  }

  /** Call between transactions. */
  becomeSuperuser(): void {
    this.#runtime._SetUserIdAndSecContext(BOOTSTRAP_SUPERUSER_OID, 0);
  }

  /** Does what SIGINT would: the running statement fails with 57014 at its next check. */
  interrupt(): void {
    this.#write(this.#runtime._QueryCancelPending, 1);
    this.#write(this.#runtime._InterruptPending, 1);
    this.#write(this.#read(this.#runtime._MyLatch), 1);
  }

  withdrawInterrupt(): void {
    this.#write(this.#runtime._QueryCancelPending, 0);
  }

  setProcessId(processId: number): void {
    this.#write(this.#processIdAddress, processId);
  }

  /** The objects that `create` makes get consecutive OIDs from `first`, passing over any that a catalog row holds. */
  withOidsFrom(first: number, create: () => void): void {
    const nextOid = this.#read(this.#runtime._TransamVariables);
    const saved = this.#read(nextOid);
    this.#write(nextOid, first);
    try {
      create();
    } finally {
      this.#write(nextOid, saved);
    }
  }

  /** `check` is asked about each relation of every plan that is about to run, however deeply nested. */
  guardRelations(check: (oid: number) => Refusal | undefined): void {
    const hook = (_rangeTable: number, permissions: number): number => {
      const count = permissions === 0 ? 0 : this.#read(permissions + OFFSET.listLength);
      for (let index = 0; index < count; index++) {
        const permission = this.#read(this.#read(permissions + OFFSET.listElements) + index * 4);
        const refusal = check(this.#read(permission + OFFSET.permissionRelation));
        if (refusal) this.#raise(refusal);
      }
      return 1;
    };
    this.#write(this.#runtime._ExecutorCheckPerms_hook, this.#runtime.addFunction(hook, 'ippi'));
  }

  /** PostgreSQL never forgets a custom setting's name. Spoiling the name that it has stored has the same effect. */
  forgetCustomSetting(name: string): void {
    const runtime = this.#runtime;
    const text = this.#allocateString(name);
    const setting = runtime._find_option(text, 0, 1, ERROR_LEVEL);
    runtime._free(text);
    if (setting === 0) return;
    if (runtime.UTF8ToString(this.#read(setting + OFFSET.settingDescription)) === 'GUC placeholder variable') {
      runtime.HEAPU8[this.#read(setting)] = '?'.charCodeAt(0);
    }
  }

  addDevice(path: string, device: Device): void {
    const { FS } = this.#runtime;
    const fail = (): never => {
      throw new FS.ErrnoError(EIO);
    };
    const id = FS.makedev(DEVICE_MAJOR + (this.#deviceCount >> 8), this.#deviceCount++ & 0xff);
    FS.registerDevice(id, {
      open: () => device.open() || fail(),
      // pg_read_file seeks to the start before it reads.
      llseek: () => 0,
      read: (_stream: unknown, heap: Int8Array, offset: number, length: number) =>
        device.read(new Uint8Array(heap.buffer, offset, length)) ?? fail(),
    });
    const node = FS.mkdev(path, id);
    const inherited = node.node_ops;
    node.node_ops = { ...inherited, getattr: () => ({ ...inherited.getattr(node), size: device.size() }) };
  }

  /** How far the heap has grown. WebAssembly gives no memory back. */
  heapBytes(): number {
    return this.#read(this.#heapEndAddress);
  }

  /** Past a limit, malloc fails and PostgreSQL raises 53200. */
  limitMemory(account: MemoryAccount): void {
    this.#memory = account;
    recordHeap(account, this.#runtime.HEAPU8.length);
  }

  #growHeap(bytes: number, resize: CFunction): number {
    if (!this.#memory) return resize(bytes);
    this.memoryRefusal = claimHeap(this.#memory, bytes >>> 0);
    const hasGrown = this.memoryRefusal === undefined ? resize(bytes) : 0;
    recordHeap(this.#memory, this.#runtime.HEAPU8.length);
    return hasGrown;
  }

  #hostExtension(compiled: object): Extension {
    const instantiateWasm = (imports: Imports, done: (instance: object, compiled: object) => void): object => {
      const readMonotonicClock = imports.env.clock_time_get as (...values: unknown[]) => number;
      const resizeHeap = imports.env.emscripten_resize_heap as CFunction;
      Object.assign(imports.env, {
        emscripten_resize_heap: (bytes: number) => this.#growHeap(bytes, resizeHeap),
        clock_time_get: (...values: unknown[]) => {
          if (this.onSleep && this.#isSleeping()) this.onSleep();
          return readMonotonicClock(...values);
        },
        emscripten_date_now: () => this.clock(),
        // A timer can only fire between statements, where it would cancel the next session's.
        _setitimer_js: () => 0,
      });
      void WebAssembly.instantiate(compiled, imports).then((instance) => {
        this.#heapEndAddress = instance.exports.emscripten_get_sbrk_ptr();
        done(instance, compiled);
      });
      return {};
    };
    return {
      name: 'host',
      setup: (_database, options: object) => Promise.resolve({ emscriptenOpts: { ...options, instantiateWasm } }),
    };
  }

  #isSleeping(): boolean {
    return this.#read(this.#read(this.#runtime._MyProc) + OFFSET.waitEvent) === WAIT_EVENT_PG_SLEEP;
  }

  #takeOverSocket(): void {
    const runtime = this.#runtime;
    const receive = (address: number, capacity: number): number => {
      const part = this.#input.subarray(0, capacity);
      runtime.HEAPU8.set(part, address);
      this.#input = this.#input.subarray(part.length);
      return part.length;
    };
    const send = (address: number, length: number): number => {
      this.#onOutput(runtime.HEAPU8.subarray(address, address + length));
      return length;
    };
    runtime._pgl_set_rw_cbs(runtime.addFunction(receive, 'ipi'), runtime.addFunction(send, 'ipi'));
  }

  #defineSettings(): void {
    const runtime = this.#runtime;
    for (const { name, description, isOn } of SWITCHES) {
      const texts = [this.#allocateString(name), this.#allocateString(description), 0];
      runtime._DefineCustomBoolVariable(...texts, runtime._malloc(4), Number(isOn), PGC_USERSET, 0, 0, 0, 0);
    }
    const name = this.#allocateString(PROCESS_ID_SETTING);
    const address = runtime._malloc(4);
    runtime._DefineCustomIntVariable(name, name, 0, address, 0, 0, 2 ** 31 - 1, PGC_INTERNAL, GUC_NO_SHOW_ALL, 0, 0, 0);
    this.#processIdAddress = address;
  }

  /** `ereport(ERROR, …)`, which does not return. */
  #raise({ code, message }: Refusal): void {
    const runtime = this.#runtime;
    const format = this.#allocateString(message.replaceAll('%', '%%'));
    runtime._errstart(ERROR_LEVEL, 0);
    runtime._errcode(Buffer.from(code).reduce((packed, char, index) => packed + ((char - 48) << (6 * index)), 0));
    runtime._errmsg_internal(format, 0);
    runtime._free(format);
    runtime._errfinish(0, 0, 0);
  }

  #allocateString(text: string): number {
    const bytes = Buffer.from(`${text}\0`);
    const address = this.#runtime._malloc(bytes.length);
    this.#runtime.HEAPU8.set(bytes, address);
    return address;
  }

  #read(address: number): number {
    return new DataView(this.#runtime.HEAPU8.buffer).getUint32(address, true);
  }

  #write(address: number, value: number): void {
    new DataView(this.#runtime.HEAPU8.buffer).setUint32(address, value, true);
  }
}
