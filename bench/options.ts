import { Command, InvalidArgumentError } from 'commander';
import { readQueries, type Query } from './queries.js';
import { shapeQueries, type ShapeQuery } from './shapes/queries.js';

export interface Options {
  readonly rows: number;
  readonly seed: number;
  readonly core: readonly Query[];
  readonly dashboards: readonly Query[];
  readonly shapes: readonly ShapeQuery[];
  readonly lookups: boolean;
  readonly search: boolean;
  readonly export: boolean;
  readonly catalog: boolean;
  readonly loader: boolean;
  readonly sink: boolean;
  readonly trino: boolean;
  readonly dynamic: boolean;
  readonly quick: boolean;
}

const suites = ['core', 'dashboards', 'shapes', 'lookups', 'search', 'export', 'catalog', 'loader', 'sink'];

function positive(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 to 999999999, in plain digits.');
}

function someOf(known: readonly string[]): (text: string) => string[] {
  return (text) => {
    const names = text.split(',').map((name) => name.trim());
    if (names.every((name) => known.includes(name))) return names;
    throw new InvalidArgumentError(`Choose from ${known.join(', ')}.`);
  };
}

export function parseOptions(): Options {
  const all = { core: readQueries('core'), dashboards: readQueries('dashboards'), shapes: shapeQueries };
  const names = Object.values(all)
    .flat()
    .map(({ name }) => name);
  const command = new Command('npm run bench --')
    .description(
      'Times elastigres beside Trino and PostgreSQL. Starts its own servers, unless ES_URL or PG_URL is set.',
    )
    .option('--suite <names>', `any of ${suites.join(', ')}, with commas between`, someOf(suites), [
      'core',
      'dashboards',
      'lookups',
      'search',
    ])
    .option('--only <names>', 'only these queries, with commas between', someOf(names))
    .option('--rows <number>', 'rows in weblogs, and records in the topic', positive, 1_000_000)
    .option('--seed <number>', 'seed of the generated rows', positive, 1)
    .option('--dynamic', 'also time a dynamically mapped copy of the indices', false)
    .option('--no-trino', 'leave Trino out')
    .option('--quick', 'check the answers, but time each query only once', false)
    .parse();
  const { suite, only, ...flags } = command.opts<
    Pick<Options, 'rows' | 'seed' | 'trino' | 'dynamic' | 'quick'> & { suite: string[]; only?: string[] }
  >();
  const chosen = <Chosen extends Query>(name: string, queries: readonly Chosen[]) =>
    suite.includes(name) ? queries.filter((query) => only?.includes(query.name) ?? true) : [];
  const options = {
    ...flags,
    core: chosen('core', all.core),
    dashboards: chosen('dashboards', all.dashboards),
    shapes: chosen('shapes', all.shapes),
    lookups: suite.includes('lookups') && !only,
    search: suite.includes('search') && !only,
    export: suite.includes('export'),
    catalog: suite.includes('catalog'),
    loader: suite.includes('loader'),
    sink: suite.includes('sink'),
  };
  if (only && options.core.length + options.dashboards.length + options.shapes.length === 0)
    command.error('error: no query named by --only is in the chosen --suite.');
  return options;
}
