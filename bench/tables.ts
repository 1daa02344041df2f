import { seededRandom } from '#src/demo/random.js';

export interface Dataset {
  readonly rows: number;
  readonly seed: number;
}

export type Row = Record<string, string | number | boolean | readonly unknown[] | undefined>;

export interface Table {
  readonly name: string;
  readonly shards: number;
  readonly count: number;
  /** In the order of each row's properties. */
  readonly columns: Readonly<Record<string, readonly [mapping: object, sqlType: string]>>;
  /** Whether the cluster is left to map it. */
  readonly isDynamic?: boolean;
  /** What a dynamically mapped copy must still be told. */
  readonly dynamicProperties?: object;
  rows(this: void): Iterable<Row>;
  /** The row as the cluster gets it, if that differs. */
  document?(this: void, row: Row): object;
}

// The 30 days span Europe's change to summer time.
const start = Date.UTC(2026, 2, 10);
const span = 30 * 86_400_000;
const hostCount = 1000;
const services =
  'api auth billing cart catalog cdn checkout email feed geo image inventory login media orders payments profile search shipping video'.split(
    ' ',
  );
const words =
  'request handled cache miss hit upstream timeout retry user session token expired created updated slow query connection reset accepted queued'.split(
    ' ',
  );
const regions = ['eu-west', 'eu-north', 'us-east', 'us-west', 'ap-south'];
const keyword = { type: 'keyword' };

const hostName = (number: number) => `web-${String(number).padStart(4, '0')}`;

function statusFor(roll: number): number {
  if (roll < 0.85) return 200;
  if (roll < 0.9) return 302;
  if (roll < 0.97) return 404;
  return roll < 0.99 ? 500 : 503;
}

// The order of the draws is part of the data: published figures hold only while it stays.
function* weblogs({ rows, seed }: Dataset) {
  const { fraction, below, skewed } = seededRandom(seed);
  for (let id = 0; id < rows; id++) {
    const service = services[skewed(services.length)];
    const status = statusFor(fraction());
    yield {
      id,
      ts: new Date(start + Math.floor(((id + fraction()) * span) / rows)).toISOString(),
      host: hostName(skewed(hostCount)),
      service,
      client: `c${skewed(100_000)}`,
      status,
      bytes: below(200_000),
      latency: fraction() < 0.02 ? undefined : Math.round(-Math.log(1 - fraction()) * 80_000) / 1000,
      cached: fraction() < 0.3,
      path: `/${service}/v${1 + below(3)}/item/${skewed(250)}`,
      message: Array.from({ length: 4 + below(6) }, () => words[below(words.length)]).join(' '),
    };
  }
}

function* hosts() {
  for (let n = 0; n < hostCount; n++) yield { host: hostName(n), region: regions[n % 5], cores: 2 << (n % 4) };
}

export function weblogsTable(dataset: Dataset): Table {
  return {
    name: 'weblogs',
    shards: 2,
    count: dataset.rows,
    rows: () => weblogs(dataset),
    columns: {
      id: [{ type: 'long' }, 'bigint'],
      ts: [{ type: 'date' }, 'timestamptz'],
      host: [keyword, 'varchar'],
      service: [keyword, 'varchar'],
      client: [keyword, 'varchar'],
      status: [{ type: 'integer' }, 'integer'],
      bytes: [{ type: 'long' }, 'bigint'],
      latency: [{ type: 'double' }, 'float8'],
      cached: [{ type: 'boolean' }, 'boolean'],
      path: [{ type: 'text', fields: { keyword: { ...keyword, ignore_above: 256 } } }, 'varchar'],
      message: [{ type: 'text' }, 'varchar'],
    },
    // The cluster's own choice, unless the first latency it sees happens to be a whole number.
    dynamicProperties: { latency: { type: 'float' } },
  };
}

export function tablesOf(dataset: Dataset): Table[] {
  return [
    weblogsTable(dataset),
    {
      name: 'hosts',
      shards: 1,
      count: hostCount,
      rows: hosts,
      columns: { host: [keyword, 'varchar'], region: [keyword, 'varchar'], cores: [{ type: 'integer' }, 'integer'] },
    },
  ];
}

/** Turns the tables' names, in a query or alone, into those of their dynamically mapped copies. */
export function onDynamicCopy(sql: string): string {
  return sql.replaceAll(/\b(weblogs|hosts)\b/g, '$1_dynamic');
}

export function dynamicCopies(dataset: Dataset): Table[] {
  return tablesOf(dataset).map((table) => ({ ...table, name: onDynamicCopy(table.name), isDynamic: true }));
}
