import { readFileSync } from 'node:fs';
import { sampleEnd } from './tables.js';

interface Dashboard {
  panels: { title: string; type: string; datasource: { uid: string }; targets: { rawSql: string; format: string }[] }[];
  templating: { list: { name: string; query: string }[] };
}

export const dashboard: Dashboard = JSON.parse(readFileSync('etc/grafana/dashboards/tea-shop.json', 'utf8'));

const [from, to] = [sampleEnd - 3 * 86_400_000 + 412, sampleEnd];
const secondsIn = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86_400 };

const literal = (time: number) => `'${new Date(time).toISOString().replace(/\.?0*Z$/, 'Z')}'`;
const seconds = (time: number) => String(Math.floor(time / 1000));
const nanoseconds = (time: number) => `${time}000000`;

/** An interval's seconds as Go prints a float: with an exponent from a million up. */
function divisor(interval: string) {
  const [, count, unit] = /(\d+)(\w+)/.exec(interval)!;
  const value = Number(count) * secondsIn[unit as keyof typeof secondsIn];
  return value < 1e6 ? String(value) : value.toExponential().replace('e+', 'e+0');
}

const floored = (value: string, interval: string) => `floor(${value}/${divisor(interval)})*${divisor(interval)}`;

const macros: Record<string, (column: string, interval: string) => string> = {
  time: (column) => `${column} AS "time"`,
  timeEpoch: (column) => `extract(epoch from ${column}) as "time"`,
  timeFilter: (column) => `${column} BETWEEN ${literal(from)} AND ${literal(to)}`,
  timeFrom: () => literal(from),
  timeTo: () => literal(to),
  timeGroup: (column, interval) => floored(`extract(epoch from ${column})`, interval),
  timeGroupAlias: (column, interval) => `${macros.timeGroup!(column, interval)} AS "time"`,
  unixEpochFilter: (column) => `${column} >= ${seconds(from)} AND ${column} <= ${seconds(to)}`,
  unixEpochFrom: () => seconds(from),
  unixEpochTo: () => seconds(to),
  unixEpochNanoFilter: (column) => `${column} >= ${nanoseconds(from)} AND ${column} <= ${nanoseconds(to)}`,
  unixEpochNanoFrom: () => nanoseconds(from),
  unixEpochNanoTo: () => nanoseconds(to),
  unixEpochGroup: (column, interval) => floored(`(${column})`, interval),
  unixEpochGroupAlias: (column, interval) => `${macros.unixEpochGroup!(column, interval)} AS "time"`,
};

/** The SQL that Grafana sends for the sample's last three days, with two of the regions chosen. */
export function expand(sql: string) {
  return sql
    .replaceAll('$__interval_ms', '1200000')
    .replaceAll('$__interval', '20m')
    .replaceAll('${region:sqlstring}', "'eu-west','us-east'")
    .replace(/\$__(\w+)\(([^)]*)\)/g, (_, name: string, list: string) => {
      const [column = '', interval = ''] = list.split(',').map((argument) => argument.trim());
      return macros[name]!(column, interval);
    });
}

export const panelQueries = dashboard.panels.flatMap(({ title, targets }) =>
  targets.map(({ rawSql, format }) => ({ title, format, sql: expand(rawSql) })),
);
