import type { HadoopSettings } from '../config/hadoop.js';
import type { FileSystem, FileSystemOptions } from './contract.js';
import { LocalFileSystem } from './local.js';
import { locate } from './location.js';
import { WebHdfs } from './webhdfs.js';

/** `url` may also be a bare path, which lies on `fs.defaultFS`. Nothing is contacted until the first call. */
export function openFileSystem(url: string, settings: HadoopSettings, options: FileSystemOptions = {}): FileSystem {
  const location = locate(url, settings);
  return location.scheme === 'file' ? new LocalFileSystem(location.path) : new WebHdfs(location, settings, options);
}
