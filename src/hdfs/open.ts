import type { HadoopSettings } from '../config/hadoop.js';
import type { FileSystem, FileSystemOptions } from './contract.js';
import { LocalFileSystem } from './local.js';
import { locate } from './location.js';

/** `url` may also be a bare path, which lies on `fs.defaultFS`. Nothing is contacted until the first call. */
export function openFileSystem(url: string, settings: HadoopSettings, _options: FileSystemOptions = {}): FileSystem {
  const location = locate(url, settings);
  if (location.scheme === 'file') return new LocalFileSystem(location.path);
  throw new Error(`${url}: only file:// can be opened`);
}
