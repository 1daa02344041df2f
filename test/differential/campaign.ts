// Compares generated queries on PostgreSQL, and on elastigres with pushdown on and off.
import { lacks } from '../support/features.js';
import { startServer } from '../support/server.js';
import { RARE_MAPPINGS } from './fields.js';
import { generateQuery } from './queries.js';
import { describe, shrinkQuery, shrinkWorld, statementOf, type Failure } from './shrink.js';
import { Stage, type Mismatch, type Servers } from './stage.js';
import { Tally } from './tally.js';
import { generateWorld, isLarge, type CanMap } from './world.js';

export interface Options {
  /** That of the first world. The next ones count up from it. */
  seed: number;
  queries: number;
  queriesPerWorld: number;
  /** Runs just this query of the first world. */
  only?: number;
  explainEvery: number;
  keepGoing?: boolean;
  shrink: boolean;
  onFailure: (description: string) => void;
  onWorld?: (tally: Tally) => void;
}

const SMALL_PAGE = 7;
const WORLDS_AT_ONCE = 3;
/** A large world gets this share of the queries. */
const LARGE_SHARE = 0.4;

/** What stays the same among failures with one cause. */
const outline = (text: string) => text.replace(/'(?:[^']|'')*'|"[^"]*"|\br\d+\.\w+|-?[\d.]+/g, '?');

class Campaign {
  readonly tally = new Tally();
  readonly #seen = new Set<string>();
  #nextSeed;
  #left;
  #isStopped = false;

  constructor(
    private readonly servers: Servers,
    private readonly options: Options,
    private readonly canMap: CanMap,
  ) {
    this.#nextSeed = options.seed;
    this.#left = options.only === undefined ? options.queries : 1;
  }

  async work() {
    const { only = 0, queriesPerWorld, onWorld } = this.options;
    while (this.#left > 0 && !this.#isStopped) {
      const world = generateWorld(this.#nextSeed++, this.canMap);
      const count = Math.min(this.#left, Math.ceil(queriesPerWorld * (isLarge(world) ? LARGE_SHARE : 1)));
      this.#left -= count;
      try {
        await Stage.with(this.servers, world, async (stage) => {
          for (let i = 0; i < count && !this.#isStopped; i++) await this.#check(stage, only + i);
        });
      } catch (error) {
        this.#isStopped = true;
        throw new Error(`The world of seed ${world.seed} broke off`, { cause: error });
      }
      this.tally.worlds++;
      onWorld?.(this.tally);
    }
  }

  async #check(stage: Stage, number: number) {
    const { world } = stage;
    const query = generateQuery(world, number);
    const { expected, mismatch } = await stage.compare(query);
    const fail = (found: Mismatch) =>
      this.#report(stage, { world, number, query, choices: new Map(), mismatch: found });
    this.tally.addAnswer(expected);
    if (mismatch) return fail(mismatch);
    if ('code' in expected || number % this.options.explainEvery !== 0) return;
    const plan = await stage.explain(query);
    if ('code' in plan) return fail({ kind: 'error', pushdown: 'on', detail: `EXPLAIN fails with ${plan.message}` });
    this.tally.addPlan(plan.rows[0]![0]!);
  }

  #isNew(text: string) {
    return this.#seen.size < this.#seen.add(outline(text)).size;
  }

  async #report(stage: Stage, found: Failure) {
    const { keepGoing, shrink, onFailure } = this.options;
    this.tally.mismatches++;
    if (this.#isStopped) return;
    this.#isStopped = !keepGoing;
    const { kind, detail } = found.mismatch;
    if (kind.includes('error') && !this.#isNew(detail)) return;
    const failure = shrink ? await shrinkQuery(stage, found) : found;
    if (!keepGoing) onFailure(describe(shrink ? await shrinkWorld(this.servers, failure) : failure, true));
    else if (this.#isNew(kind + statementOf(failure).text)) onFailure(describe(failure, false));
  }
}

export async function runCampaign(options: Options) {
  const lacked = await Promise.all(RARE_MAPPINGS.map((mapping) => lacks(mapping)));
  const unknown = RARE_MAPPINGS.filter((_, i) => lacked[i]);
  const canMap: CanMap = ({ type, analyzer }) =>
    !unknown.some((rare) => rare.type === type && rare.analyzer === analyzer);
  const usual = await startServer();
  const smallPages = await startServer({ pageSize: SMALL_PAGE });
  const campaign = new Campaign({ usual: usual.url, smallPages: smallPages.url }, options, canMap);
  campaign.tally.leftOut = unknown.map(({ type, analyzer }) => String(analyzer ?? type));
  const outcomes = await Promise.allSettled(Array.from({ length: WORLDS_AT_ONCE }, () => campaign.work()));
  await Promise.all([usual.close(), smallPages.close()]);
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  return campaign.tally;
}
