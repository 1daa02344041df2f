import type { HadoopSettings } from '../config/hadoop.js';
import type { Location } from './location.js';

const defaultPorts = { http: '9870', https: '9871' };

function splitAddress(address: string): { host: string; port?: string } {
  const [, host, port] = /^(\[[\da-f:]+\]|[\w.-]+)(?::(\d{1,5}))?$/i.exec(address) ?? [];
  if (!host || Number(port) > 65_535) throw new Error(`${JSON.stringify(address)} is not a NameNode's HOST:PORT`);
  return { host, port };
}

function protocolOf({ scheme }: Location, settings: HadoopSettings): 'http' | 'https' {
  if (scheme === 'hdfs') return settings.get('dfs.http.policy')?.toUpperCase() === 'HTTPS_ONLY' ? 'https' : 'http';
  return scheme === 'swebhdfs' ? 'https' : 'http';
}

/** What the settings of each of a name service's NameNodes end with. Undefined if it is no name service. */
function suffixesOf(service: string, settings: HadoopSettings): string[] | undefined {
  const ids = settings.list(`dfs.ha.namenodes.${service}`);
  if (ids.length > 0) return ids.map((id) => `.${service}.${id}`);
  return settings.list('dfs.nameservices').includes(service) ? [`.${service}`] : undefined;
}

/** The origins at which a location's NameNodes serve WebHDFS. The port in an `hdfs://` URL is never one of them. */
export function webOrigins(location: Location, settings: HadoopSettings): string[] {
  const protocol = protocolOf(location, settings);
  const origin = (host: string, port = defaultPorts[protocol]): string => `${protocol}://${host}:${port}`;
  const webKey = (suffix: string): string => `dfs.namenode.${protocol}-address${suffix}`;
  const webAddress = (suffix: string): ReturnType<typeof splitAddress> =>
    splitAddress(settings.get(webKey(suffix)) ?? settings.get(webKey('')) ?? '0.0.0.0');
  const originOf = (suffix: string): string => {
    const { host, port } = webAddress(suffix);
    if (host !== '0.0.0.0' && host !== '[::]') return origin(host, port);
    const rpc = settings.get(`dfs.namenode.rpc-address${suffix}`) ?? (suffix ? undefined : location.authority);
    if (!rpc) throw new Error(`the name service ${location.authority} needs the Hadoop setting ${webKey(suffix)}`);
    return origin(splitAddress(rpc).host, port);
  };

  const service = suffixesOf(location.authority, settings);
  if (service) return service.map(originOf);
  const { host, port } = splitAddress(location.authority);
  if (location.scheme !== 'hdfs') return [origin(host, port)];
  const isNamed = (address = ''): boolean => {
    const authority = address.replace(/^hdfs:\/\/|\/.*/g, '').toLowerCase();
    const [named, known] = [location.authority.toLowerCase(), authority].map((text) => text.replace(/:8020$/, ''));
    return named === known;
  };
  const member = settings
    .list('dfs.nameservices')
    .flatMap((name) => suffixesOf(name, settings) ?? [])
    .find((suffix) => isNamed(settings.get(`dfs.namenode.rpc-address${suffix}`)));
  if (member) return [originOf(member)];
  const own = [settings.get('fs.defaultFS'), settings.get('dfs.namenode.rpc-address')].filter(Boolean);
  // The settings' host belongs to their own cluster, and the URL may name another.
  return own.length === 0 || own.some(isNamed) ? [originOf('')] : [origin(host, webAddress('').port)];
}
