import { posix } from 'node:path';
import type { HadoopSettings } from '../config/hadoop.js';

export interface Location {
  readonly scheme: 'file' | 'hdfs' | 'webhdfs' | 'swebhdfs';
  /** A name service or `host:port`; empty for `file`. */
  readonly authority: string;
  readonly path: string;
}

interface Parts {
  readonly scheme: string;
  readonly authority: string;
  readonly path: string;
}

const schemes = ['file', 'hdfs', 'webhdfs', 'swebhdfs'] as const;

/** As Hadoop's Path does it: `%`, `?` and `#` are ordinary characters of a name. */
function split(url: string): Parts {
  const [, scheme = '', authority = '', path = ''] = /^(?:([a-z][a-z\d+.-]*):(?:\/\/([^/]*))?)?(.*)$/is.exec(url) ?? [];
  if (authority.includes('@')) throw new Error("a file system's URL cannot hold a user or password");
  if (!path.startsWith('/') && (path !== '' || scheme === ''))
    throw new Error(
      `${JSON.stringify(url)} is neither an absolute path nor a URL such as hdfs://host:8020/data or file:///data`,
    );
  return { scheme: scheme.toLowerCase(), authority, path: posix.resolve('/', path) };
}

function withMeaning(parts: Parts, settings: HadoopSettings): Parts {
  const meaning = settings.get(`fs.${parts.scheme}.url`);
  if (!meaning) return parts;
  const root = split(meaning);
  return { ...root, path: posix.resolve(root.path, `.${parts.path}`) };
}

/** Fills in what a URL leaves to `fs.defaultFS`, and replaces a scheme that `fs.SCHEME.url` explains. */
export function locate(url: string, settings: HadoopSettings): Location {
  const fallback = (): Parts => split(settings.get('fs.defaultFS') ?? settings.get('fs.default.name') ?? 'file:///');
  const given = split(url);
  const parts = withMeaning(given.scheme ? given : { ...fallback(), path: given.path }, settings);
  const scheme = schemes.find((known) => known === parts.scheme);
  if (!scheme)
    throw new Error(
      `${url}: say which file system ${parts.scheme}:// means with the Hadoop setting fs.${parts.scheme}.url, ` +
        'such as hdfs://host:8020 or file:///data',
    );
  if (scheme === 'file') {
    if (['', 'localhost'].includes(parts.authority)) return { scheme, authority: '', path: parts.path };
    throw new Error(`${url} names a host. A local path takes three slashes, as in file:///data`);
  }
  const authority = parts.authority || fallback().authority;
  if (!authority) throw new Error(`${url} names no NameNode, and neither does the Hadoop setting fs.defaultFS`);
  return { scheme, authority, path: parts.path };
}
