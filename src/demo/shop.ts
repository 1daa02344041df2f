// A week in the life of an invented tea shop. Two days ago a release went to the hosts of one region, and
// leaked database connections until they were restarted. The addresses are from ranges kept for documentation.
import { seededRandom, type Random } from './random.js';

export const hour = 3_600_000;
const week = 7 * 24 * hour;
const incident = { startsAgo: 53 * hour, lasts: 3 * hour, region: 'eu-west' };

interface Page {
  readonly share: number;
  readonly method: string;
  readonly path: string;
  readonly message: string;
  readonly usualMs: number;
  readonly bytes: number;
  readonly isStatic?: boolean;
}

const pages: readonly Page[] = [
  { share: 14, method: 'GET', path: '/', message: 'rendered the front page', usualMs: 35, bytes: 48_000 },
  { share: 30, method: 'GET', path: '/teas/*', message: 'rendered the page for *', usualMs: 55, bytes: 31_000 },
  {
    share: 26,
    method: 'GET',
    path: '/images/*.webp',
    message: 'sent a picture of *',
    usualMs: 9,
    bytes: 140_000,
    isStatic: true,
  },
  {
    share: 14,
    method: 'GET',
    path: '/search?q=*',
    message: 'searched the catalogue for *',
    usualMs: 110,
    bytes: 12_000,
  },
  { share: 10, method: 'POST', path: '/cart', message: 'added * to a cart', usualMs: 70, bytes: 900 },
  { share: 6, method: 'POST', path: '/checkout', message: 'took payment for an order of *', usualMs: 320, bytes: 2400 },
];
const pageDraws = pages.flatMap((page) => Array<Page>(page.share).fill(page));
const teas = 'sencha assam earl-grey matcha darjeeling oolong jasmine rooibos chai pu-erh genmaicha lapsang'.split(' ');
const probedPaths = ['/wp-login.php', '/.env', '/admin', '/backup.zip'];
const regions = [
  { name: 'eu-west', countries: ['GB', 'DE', 'FR', 'NL', 'IE'] },
  { name: 'us-east', countries: ['US', 'CA', 'BR'] },
  { name: 'ap-south', countries: ['IN', 'JP', 'AU', 'SG'] },
];
const hostsPerRegion = 4;

export const hostCount = regions.length * hostsPerRegion;

function favourite<Item>(random: Random, items: readonly Item[]): Item {
  return items[random.skewed(items.length)] as Item;
}

function hostName(region: number, number: number): string {
  return `web-${String(region * hostsPerRegion + number + 1).padStart(2, '0')}`;
}

export function* hosts(now: number): Generator<object> {
  for (const [position, { name }] of regions.entries()) {
    const isUpgraded = name === incident.region;
    for (let number = 0; number < hostsPerRegion; number++) {
      yield {
        host: hostName(position, number),
        region: name,
        cores: number < 2 ? 16 : 8,
        release: isUpgraded ? '2.4.0' : '2.3.7',
        deployed_at: new Date(now - (isUpgraded ? incident.startsAgo + hour / 10 : 2 * week)).toISOString(),
      };
    }
  }
}

/** Ascending times, four times as dense at 15:00 UTC as at 03:00. */
function requestTimes(random: Random, count: number, now: number): Float64Array {
  const times = new Float64Array(count).fill(now);
  for (let filled = 1; filled < count;) {
    const time = now - random.below(week);
    const density = 0.625 + 0.375 * Math.cos(((time / hour - 15) * Math.PI) / 12);
    if (random.fraction() < density) times[filled++] = time;
  }
  return times.sort();
}

function visitor(random: Random, countries: readonly string[]): object {
  const number = random.skewed(2000);
  const ip =
    number < 500 ? `${number % 2 ? '192.0.2' : '198.51.100'}.${(number >> 1) + 1}` : `2001:db8::${number.toString(16)}`;
  return { ip, country: favourite(random, countries), device: favourite(random, ['phone', 'laptop', 'tablet']) };
}

function probe(random: Random): object {
  return {
    client: { ip: `203.0.113.${7 + random.skewed(3)}`, device: 'robot' },
    method: 'GET',
    path: favourite(random, probedPaths),
    status: 404,
    bytes: 150,
    latency_ms: 1 + random.below(30) / 10,
    tags: ['robot', 'blocked'],
    message: 'no such page',
  };
}

function visit(random: Random, countries: readonly string[], isInIncident: boolean): object {
  const page = pageDraws[random.below(pageDraws.length)] as Page;
  const tea = favourite(random, teas);
  const isCached = page.method === 'GET' && random.fraction() < (page.isStatic ? 0.9 : 0.3);
  const tags = [
    isCached ? 'cache-hit' : 'cache-miss',
    ...(random.fraction() < 0.35 ? ['signed-in'] : []),
    ...(random.fraction() < 0.1 ? ['newsletter'] : []),
  ];
  const latency = page.usualMs * (isCached ? 0.2 : 1) * (0.5 - 0.5 * Math.log(1 - random.fraction()));
  const served = {
    client: visitor(random, countries),
    method: page.method,
    path: page.path.replace('*', tea),
    status: page.method === 'POST' ? 201 : 200,
    bytes: Math.round(page.bytes * (0.7 + 0.6 * random.fraction())),
    latency_ms: Math.round(latency * 10) / 10,
    tags,
    message: page.message.replace('*', tea),
  };
  if (isInIncident && !isCached && !page.isStatic && random.fraction() < 0.7) {
    const message = 'timed out waiting for a database connection: pool exhausted';
    return {
      ...served,
      status: 503,
      bytes: 310,
      latency_ms: 5000 + random.below(400),
      tags: [...tags, 'retried'],
      message,
    };
  }
  if (random.fraction() < 0.001) return { ...served, status: 500, bytes: 310, message: 'connection reset by upstream' };
  return served;
}

export function* weblogs(count: number, now: number): Generator<object> {
  const random = seededRandom(5432);
  for (const [position, time] of requestTimes(random, count, now).entries()) {
    const region = favourite(random, regions);
    const sinceIncident = time - (now - incident.startsAgo);
    const isInIncident = region.name === incident.region && sinceIncident >= 0 && sinceIncident < incident.lasts;
    yield {
      id: position + 1,
      ts: new Date(time).toISOString(),
      host: hostName(regions.indexOf(region), random.below(hostsPerRegion)),
      ...(random.fraction() < 0.015 ? probe(random) : visit(random, region.countries, isInIncident)),
    };
  }
}
