// What `full` has to load, and into which index. Planning changes nothing.
import { digest } from '../bytes/digest.js';
import { fingerprintOf, readDirectory, type Directory } from './directories.js';
import { isSameFile, type Status } from './status.js';
import { datesOf, type Step, type TableLoad } from './table-load.js';

/** An index named TABLE-DATE-NUMBER-HASH. Loaders that see the same files under the same alias choose the same name. */
interface Generation {
  readonly name: string;
  readonly date: string;
  readonly number: number;
  readonly hash: string;
}

export interface Generations {
  /** The indices that the table's name now stands for. It may be one itself. */
  readonly current: readonly string[];
  readonly live: Generation | undefined;
  /** Loads under way, and what failed loads left. */
  readonly others: readonly Generation[];
}

export async function readGenerations({ table, indices }: TableLoad): Promise<Generations> {
  const current = [...(await indices.uuidsOf(table.index)).keys()].sort();
  const names = new Set([...current, ...(await indices.uuidsOf(`${table.index}-*`)).keys()]);
  const all = [...names].flatMap((name) => {
    const [, alias, date = '', number, hash = ''] = /^(.*)-(\d{8})-(\d+)-([\da-f]{8})$/.exec(name) ?? [];
    return alias === table.index ? { name, date, number: Number(number), hash } : [];
  });
  return {
    current,
    live: all.find(({ name }) => current.includes(name)),
    others: all.filter(({ name }) => !current.includes(name)),
  };
}

/** No loader can make such an index live any more: it was begun under an earlier alias, and its data is no newer. */
export function isSuperseded({ number, date }: Generation, { live }: Generations): boolean {
  return live !== undefined && number <= live.number && date <= live.date;
}

async function latestDirectory(load: TableLoad, lastDate: string, liveDate: string): Promise<Directory | undefined> {
  const dates = await datesOf(load);
  const latest = dates.at(-1);
  if (latest && latest < lastDate) load.report.ignored([latest], `StatusConfig is at the later date ${lastDate}`);
  // While a later directory waits, an earlier one may stand in, but never for newer data.
  for (const date of dates.reverse()) {
    if (date < lastDate || (date !== latest && date < liveDate)) break;
    const directory = await readDirectory(load.input, date);
    if (directory.files.length > 0) return directory;
    load.report.waiting(date, directory.unfinished ?? 'it has no files');
  }
  return undefined;
}

export async function planFull(load: TableLoad, generations: Generations, status: Status): Promise<Step | undefined> {
  const { table, indices } = load;
  const { live, others } = generations;
  const directory = await latestDirectory(load, status.lastDate ?? '', live?.date ?? '');
  if (!directory) return undefined;
  const { date } = directory;
  const record = status.records.get(date);
  const known = record?.files ?? {};
  const isUnchanged = directory.files.every((file) => isSameFile(known[file.path], file));
  // Files that have only gone are being cleared away, and are no reason to drop their rows.
  if (date === status.lastDate && (!record || (record.state === 'loaded' && isUnchanged))) return undefined;

  const hash = digest(JSON.stringify([fingerprintOf(directory), table.format, table.definition])).slice(0, 8);
  const candidates = others.filter((other) => !isSuperseded(other, generations));
  // Its loader stopped between the swap and the status.
  if (live && record?.state === 'loading') candidates.unshift(live);
  const begun = candidates.find((candidate) => candidate.date === date && candidate.hash === hash);
  const index = begun?.name ?? `${table.index}-${date}-${(live?.number ?? 0) + 1}-${hash}`;
  const resumes = begun && record?.indexUuid === (await indices.uuidOf(index));
  const files = directory.files.map(({ path, length, modified }) => {
    return [path, { length, modified, counts: resumes ? known[path]?.counts : undefined }] as const;
  });
  return { directory, index, files: Object.fromEntries(files), isLate: false };
}
