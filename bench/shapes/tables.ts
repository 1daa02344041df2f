import { seededRandom, type Random } from '#src/demo/random.js';
import { weblogsTable, type Dataset, type Row, type Table } from '../tables.js';

const DAY = 86_400_000;
const start = Date.UTC(2026, 0, 1);
const keyword = { type: 'keyword' };
const text = { type: 'text', fields: { keyword: { ...keyword, ignore_above: 256 } } };

type Kind = readonly [mapping: object, sqlType: string, draw: (random: Random) => Row[string]];

const wideKinds: Readonly<Record<string, Kind>> = {
  code: [keyword, 'varchar', ({ skewed }) => `v${skewed(500)}`],
  count: [{ type: 'long' }, 'bigint', ({ below }) => below(1_000_000)],
  gauge: [{ type: 'float' }, 'float8', ({ below }) => below(100_000) / 100],
  flag: [{ type: 'boolean' }, 'boolean', ({ fraction }) => fraction() < 0.5],
  seen: [{ type: 'date' }, 'timestamptz', ({ below }) => new Date(start + below(90 * DAY)).toISOString()],
};

/** Two hundred fields, of which each document lacks a tenth. */
function wideTable({ rows, seed }: Dataset): Table {
  const kinds = Object.entries(wideKinds);
  const fields = Array.from({ length: 199 }, (_, i) => {
    const [name, kind] = kinds[i % kinds.length]!;
    return [`${name}_${String(i).padStart(3, '0')}`, kind] as const;
  });
  const count = Math.ceil(rows / 8);
  return {
    name: 'wide',
    shards: 2,
    count,
    columns: {
      id: [{ type: 'long' }, 'bigint'],
      ...Object.fromEntries(fields.map(([name, [mapping, sqlType]]) => [name, [mapping, sqlType] as const])),
    },
    *rows() {
      const random = seededRandom(seed);
      for (let id = 0; id < count; id++) {
        const values = fields.map(([name, [, , draw]]) => [name, random.fraction() < 0.1 ? undefined : draw(random)]);
        yield { id, ...Object.fromEntries(values) };
      }
    },
  };
}

const cities = 'Zürich Kraków İstanbul Москва Αθήνα 東京 北京 서울 São-Paulo Montréal القاهرة मुंबई Malmö Hà-Nội'.split(
  ' ',
);
const remarks = 'délai größer спасибо 配送 遅延 고객 λάθος شكرا 📦 🎁 "fragile" späť mañana ñandú 返品 привет'.split(
  ' ',
);
const labels = 'gift express returned bulk fragile promo vip première 優先 export'.split(' ');

function* orders(count: number, seed: number): Generator<Row> {
  const { fraction, below, skewed } = seededRandom(seed);
  const some = <Item>(length: number, draw: () => Item) => Array.from({ length }, draw);
  for (let id = 0; id < count; id++) {
    const placed = start + Math.floor(((id + fraction()) * 365 * 86_400) / count) * 1000;
    yield {
      id,
      placed: new Date(placed).toISOString(),
      shipped: new Date(placed + below(5 * 86_400) * 1000).toISOString(),
      'customer.name': `${remarks[below(remarks.length)]} ${skewed(20_000)}`,
      'customer.address.city': cities[skewed(cities.length)],
      'customer.address.ip': `10.${below(4)}.${below(256)}.${below(256)}`,
      remark: some(3 + below(10), () => remarks[below(remarks.length)]).join(' '),
      tags: [...new Set(some(1 + below(3), () => labels[skewed(labels.length)]!))],
      sizes: some(1 + below(4), () => below(60)),
      total: below(100_000) / 100,
      items: some(1 + below(3), () => ({ sku: `s${skewed(2000)}`, quantity: 1 + below(5) })),
    };
  }
}

/** Text in many scripts, objects, nested documents, arrays, and dates in formats of their own. */
function ordersTable({ rows, seed }: Dataset): Table {
  const count = Math.ceil(rows / 4);
  return {
    name: 'orders',
    shards: 2,
    count,
    columns: {
      id: [{ type: 'long' }, 'bigint'],
      placed: [{ type: 'date', format: 'dd/MM/yyyy HH:mm:ss' }, 'timestamptz'],
      shipped: [{ type: 'date', format: 'epoch_second||EEE, dd MMM yyyy HH:mm:ss Z' }, 'timestamptz'],
      'customer.name': [text, 'varchar'],
      'customer.address.city': [keyword, 'varchar'],
      'customer.address.ip': [{ type: 'ip' }, 'inet'],
      remark: [text, 'varchar'],
      tags: [keyword, 'varchar[]'],
      sizes: [{ type: 'integer' }, 'integer[]'],
      total: [{ type: 'scaled_float', scaling_factor: 100 }, 'float8'],
      items: [{ type: 'nested', properties: { sku: keyword, quantity: { type: 'integer' } } }, 'jsonb'],
    },
    rows: () => orders(count, seed),
    document: (row) => {
      const { 'customer.name': name, 'customer.address.city': city, 'customer.address.ip': ip, ...rest } = row;
      return {
        ...rest,
        placed: (row.placed as string).replace(/(.{4})-(..)-(..)T(.{8}).*/, '$3/$2/$1 $4'),
        shipped: new Date(row.shipped as string).toUTCString().replace('GMT', '+0000'),
        customer: { name, address: { city, ip } },
      };
    },
  };
}

export const shapedTables = (dataset: Dataset): Table[] => [wideTable(dataset), ordersTable(dataset)];

export const DAILY_INDICES = 100;

/** The web requests again, in the order of their times, in an index of one shard for each hundredth of them. */
export function dailyTables(dataset: Dataset): Table[] {
  const whole = weblogsTable(dataset);
  const size = Math.ceil(whole.count / DAILY_INDICES);
  // The indices are usually loaded in turn, so each goes on where the last stopped.
  let rows = whole.rows()[Symbol.iterator]();
  let position = 0;
  return Array.from({ length: DAILY_INDICES }, (_, day) => {
    const [first, end] = [day * size, Math.min((day + 1) * size, whole.count)];
    return {
      ...whole,
      name: `daily-${new Date(start + day * DAY).toISOString().slice(0, 10)}`,
      shards: 1,
      count: Math.max(0, end - first),
      *rows() {
        if (position > first) [rows, position] = [whole.rows()[Symbol.iterator](), 0];
        while (position < end) {
          const { value } = rows.next();
          if (position++ >= first) yield value as Row;
        }
      },
    };
  });
}
