// The values that the sink's benchmark puts in its topics.
import avsc from 'avsc';
import { seededRandom } from '#src/demo/random.js';
import { framed, type FakeRegistry } from '../test/support/registry.js';

/** The producer goes round this many. It is a prime, so that every partition gets them all. */
const DISTINCT = 1009;

const struct = (name: string, fields: Record<string, string | object>) => ({
  type: 'struct',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ field, ...(typeof type === 'string' ? { type } : type) })),
});

const timeOf = (id: number) => 1_700_000_000_000 + id * 13_700;

const request = (id: number) => ({
  id: id * 7919,
  time: timeOf(id),
  host: `web-${id % 40}.example.com`,
  path: `/shop/items/${(id * 104_729) % 99_991}?page=${id % 9}`,
  status: id % 17 === 0 ? 404 : 200,
  seconds: ((id * 31) % 2000) / 1000,
});
const requestFields = {
  id: 'int64',
  time: 'int64',
  host: 'string',
  path: 'string',
  status: 'int32',
  seconds: 'double',
};
const avroNames: Record<string, string> = { int64: 'long', int32: 'int' };
const requestInAvro = {
  type: 'record',
  name: 'request',
  fields: Object.entries(requestFields).map(([name, type]) => ({ name, type: avroNames[type] ?? type })),
};

const wideTypes = ['string', 'int64', 'double', 'boolean'] as const;
const wideFields = Array.from({ length: 200 }, (_, i) => [`field_${i}`, wideTypes[i % wideTypes.length]!] as const);

/** Each lacks a tenth of the fields, as when a producer leaves its nulls out. */
function wide(id: number) {
  const { fraction, below } = seededRandom(id);
  const draw = {
    string: () => `v${below(5000)}`,
    int64: () => below(1e9),
    double: fraction,
    boolean: () => id % 3 > 0,
  };
  return Object.fromEntries(wideFields.filter(() => fraction() > 0.1).map(([name, type]) => [name, draw[type]()]));
}

const cities = 'Zürich Kraków İstanbul Москва Αθήνα 東京 서울 Montréal القاهرة मुंबई'.split(' ');
// No line break, since what Connect stored is counted by lines.
const words = 'délai größer спасибо 配送 고객 λάθος شكرا 📦 "fragile" mañana 返品 tab\tstop'.split(' ');

function order(id: number) {
  const { below } = seededRandom(id);
  const some = <Item>(most: number, draw: () => Item) => Array.from({ length: 1 + below(most) }, draw);
  return {
    id,
    placed: new Date(timeOf(id)).toISOString(),
    customer: { name: `${words[below(8)]} ${below(20_000)}`, city: cities[below(cities.length)] },
    remark: some(12, () => words[below(words.length)]).join(' '),
    tags: some(3, () => words[below(8)]),
    items: some(4, () => ({ sku: `s${below(2000)}`, quantity: 1 + below(5), price: below(100_000) / 100 })),
  };
}
const decimal = { type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } };
const orderFields = {
  id: 'int64',
  placed: 'string',
  customer: struct('customer', { name: 'string', city: 'string' }),
  remark: { type: 'string', optional: true },
  tags: { type: 'array', items: { type: 'string' } },
  items: { type: 'array', items: struct('item', { sku: 'string', quantity: 'int32', price: decimal }) },
};

export interface Shape {
  /** The connector's settings for reading the values. */
  readonly converter: Readonly<Record<string, string>>;
  values(this: void): (string | Buffer)[];
}

const each = <Value>(make: (id: number) => Value) => Array.from({ length: DISTINCT }, (_, id) => make(id));
const json = { 'value.converter': 'org.apache.kafka.connect.json.JsonConverter' };

function withSchema(fields: Record<string, string | object>, payload: (id: number) => object): Shape {
  const schema = struct('value', fields);
  return { converter: json, values: () => each((id) => JSON.stringify({ schema, payload: payload(id) })) };
}

export function shapesOf(registry: FakeRegistry) {
  const optionalFields = wideFields.map(([name, type]) => [name, { type, optional: true }]);
  const [schemaId, type] = [registry.register('request', requestInAvro), avsc.Type.forSchema(requestInAvro as never)];
  return {
    JSON: withSchema(requestFields, request),
    'wide JSON': withSchema(Object.fromEntries(optionalFields), wide),
    'nested JSON': withSchema(orderFields, order),
    'plain JSON': {
      converter: { ...json, 'value.converter.schemas.enable': 'false' },
      values: () => each((id) => JSON.stringify(order(id))),
    },
    string: {
      converter: { 'value.converter': 'org.apache.kafka.connect.storage.StringConverter' },
      values: () => each((id) => JSON.stringify(request(id))),
    },
    Avro: {
      converter: {
        'value.converter': 'io.confluent.connect.avro.AvroConverter',
        'value.converter.schema.registry.url': registry.url,
      },
      values: () => each((id) => framed(schemaId, type.toBuffer(request(id)))),
    },
  } satisfies Record<string, Shape>;
}
