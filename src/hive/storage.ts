// The files of tables, on whichever file systems their locations name.
import type { HadoopSettings } from '../config/hadoop.js';
import type { HiveSettings } from '../config/hive-settings.js';
import type { FileStatus, FileSystem, FileSystemOptions } from '../hdfs/contract.js';
import { readWhole } from '../hdfs/files.js';
import { locate } from '../hdfs/location.js';
import { openFileSystem } from '../hdfs/open.js';
import { spnego } from '../kerberos/spnego.js';

/** A person is waiting, who would rather have an error than sit out an outage. */
const PATIENCE_MS = 20_000;

export interface Place {
  readonly system: FileSystem;
  readonly path: string;
}

export interface DataFile extends Place {
  readonly length: number;
}

/** Hadoop's rule, and the name that a file has while `hdfs dfs -put` copies it. */
function isHidden({ name }: FileStatus): boolean {
  return /^[._]|\._COPYING_$/.test(name);
}

async function filesUnder({ system, path }: Place): Promise<DataFile[]> {
  const files: DataFile[] = [];
  for (const entry of await system.list(path)) {
    if (isHidden(entry)) continue;
    if (entry.type === 'directory') for (const file of await filesUnder({ system, path: entry.path })) files.push(file);
    // Hive itself leaves empty files, and reads them as no rows.
    else if (entry.length > 0) files.push({ system, path: entry.path, length: entry.length });
  }
  return files;
}

export class Storage {
  private readonly systems = new Map<string, FileSystem>();
  private readonly settings: HadoopSettings;
  private readonly options: FileSystemOptions;

  constructor({ hadoop, metastore, kerberos }: HiveSettings) {
    this.settings = hadoop;
    this.options = { user: metastore.user, authorization: kerberos && spnego(kerberos), patience: PATIENCE_MS };
  }

  async files(location: string): Promise<DataFile[]> {
    return filesUnder(this.placeOf(location));
  }

  async text(location: string): Promise<string> {
    const { system, path } = this.placeOf(location);
    return new TextDecoder().decode(await readWhole(system, path));
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.systems.values(), (system) => system.close()));
  }

  private placeOf(location: string): Place {
    const { scheme, authority, path } = locate(location, this.settings);
    const root = `${scheme}://${authority}/`;
    if (!this.systems.has(root)) this.systems.set(root, openFileSystem(root, this.settings, this.options));
    return { system: this.systems.get(root)!, path };
  }
}
