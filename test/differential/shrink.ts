// Makes a failure small, and puts it into words.
import type { Query } from './queries.js';
import { render, type Choices } from './sql.js';
import { Stage, type Mismatch, type Servers } from './stage.js';
import { sourceOf, withFields, type Index, type World } from './world.js';

export interface Failure {
  world: World;
  /** Which of the world's queries it is. */
  number: number;
  query: Query;
  choices: Choices;
  mismatch: Mismatch;
}

/** Each try at a smaller world loads it anew. */
const MAX_LOADS = 40;

export const statementOf = ({ query, choices }: Failure) => render(query.sql, choices, (table) => table);

/** The failure as it shows on a stage, if it is still of its kind there. */
async function retry(stage: Stage, failure: Failure, choices = failure.choices): Promise<Failure | undefined> {
  const { mismatch } = await stage.compare(failure.query, choices);
  const isAlike = mismatch?.kind === failure.mismatch.kind && mismatch.pushdown === failure.mismatch.pushdown;
  return isAlike ? { ...failure, world: stage.world, choices, mismatch } : undefined;
}

export async function shrinkQuery(stage: Stage, failure: Failure): Promise<Failure> {
  let smallest = failure;
  for (const [tag, options] of statementOf(failure).steps) {
    for (let option = 1; option <= options && statementOf(smallest).steps.has(tag); option++)
      smallest = (await retry(stage, smallest, new Map(smallest.choices).set(tag, option))) ?? smallest;
  }
  return smallest === failure ? failure : shrinkQuery(stage, smallest);
}

/** Without the tables and fields that the statement does not name. */
function namedPart(failure: Failure): World {
  const { text } = statementOf(failure);
  const { indices } = failure.world;
  const copies = JSON.stringify(indices.map(({ properties }) => properties)).includes('copy_to');
  const isNamed = (name: string) => new RegExp(`\\b${name}\\b`).test(text);
  const isCopied = (name: string) => copies && ['s', 't'].includes(name) && (isNamed('s') || isNamed('t'));
  const world = { ...failure.world, indices: indices.filter(({ table }) => text.includes(`"${table}"`)) };
  return withFields(world, (name) => name === 'id' || isNamed(name) || isCopied(name));
}

export async function shrinkWorld(servers: Servers, failure: Failure) {
  let smallest = failure;
  let loads = 0;
  const attempt = async (world: World) => {
    const found = loads++ < MAX_LOADS && (await Stage.with(servers, world, (stage) => retry(stage, smallest)));
    smallest = found || smallest;
    return Boolean(found);
  };
  const withIndices = (change: (index: Index, i: number) => Partial<Index>) => ({
    ...smallest.world,
    indices: smallest.world.indices.map((index, i) => ({ ...index, ...change(index, i) })),
  });
  await attempt(namedPart(failure));
  await attempt(withIndices(({ settings }) => ({ segments: 1, settings: { ...settings, number_of_shards: 1 } })));
  const all = () => smallest.world.indices.flatMap(({ documents }) => documents);
  for (let size = all().length; size > 1;) {
    size = Math.ceil(size / 2);
    for (let start = 0; start < all().length && loads < MAX_LOADS;) {
      const dropped = new Set(all().slice(start, start + size));
      const fewer = withIndices(({ documents }) => ({
        documents: documents.filter((document) => !dropped.has(document)),
      }));
      if (!(await attempt(fewer))) start += size;
    }
  }
  return smallest;
}

export function describe(failure: Failure, withDocuments: boolean) {
  const { number, query, mismatch } = failure;
  const world = withDocuments ? failure.world : namedPart(failure);
  const { text, values } = statementOf(failure);
  return [
    `With pushdown ${mismatch.pushdown}${world.hasSmallPages ? ' and small pages' : ''}, ${mismatch.detail}`,
    `  SET TimeZone = '${query.zone}'; ${text};${values.length > 0 ? ` -- ${JSON.stringify(values)}` : ''}`,
    ...world.indices.flatMap(({ table, settings, properties, segments, documents }) => [
      `  ${table}: ${JSON.stringify(withDocuments ? { settings, segments, properties } : properties)}`,
      ...(withDocuments ? documents.map((document) => `    ${sourceOf(document)}`) : []),
    ]),
    `  Replay: npm run test:soak -- --seed ${world.seed} --only ${number}`,
  ].join('\n');
}
