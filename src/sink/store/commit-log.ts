// One Kafka partition's commits: numbered manifests, each published by a rename that cannot replace a file.
// The highest is the truth. Whoever publishes the next has first moved all the files that it lists.
import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';
import { isObject } from '../../bytes/json.js';
import { failedWith, type Content } from '../../hdfs/contract.js';
import { listIfAny } from '../../hdfs/files.js';
import { Fenced, SinkFailure } from '../contract.js';
import { documentText, listNumbers, numberedPath, readDocument } from './documents.js';
import type { TopicStore } from './topic-store.js';

/** Old manifests go in batches, and the newest few stay, so that a listing cannot miss them all. */
const PRUNE_AT = 16;
const KEPT = 4;
const MAX_CLAIMS = 5;

interface Move {
  /** A name in the writer's temporary directory. */
  readonly from: string;
  /** A path in the topic's directory. */
  readonly to: string;
}

interface Manifest {
  /** Names the temporary directory: the number of the writer's first manifest, a dash, and a random id. */
  readonly writer: string;
  readonly nextOffset: number | null;
  readonly files: readonly Move[];
}

export interface NewFile {
  /** In the topic's directory. */
  readonly path: string;
  readonly content: Content;
}

function isInside(path: unknown): boolean {
  return typeof path === 'string' && path.split('/').every((name) => !/^\.{0,2}$/.test(name));
}

function isManifest({ writer, nextOffset, files }: Record<string, unknown>): boolean {
  const isMove = (move: unknown): boolean => isObject(move) && isInside(move.from) && isInside(move.to);
  const isOffset = nextOffset === null || Number.isSafeInteger(nextOffset);
  return isInside(writer) && isOffset && Array.isArray(files) && files.every(isMove);
}

export class CommitLog {
  nextOffset: number | undefined;
  private number = 0;
  private writer = '';
  /** A published manifest may list temporary files that are not moved yet. */
  private isInDoubt = false;
  private readonly directory: string;
  private readonly temporaries: string;

  constructor(
    private readonly store: TopicStore,
    private readonly partition: number,
    private readonly warn: (message: string) => void,
  ) {
    this.directory = `${store.stateDirectory}/${partition}`;
    this.temporaries = `${store.temporaryDirectory}/${partition}`;
  }

  async latest(): Promise<{ number: number; manifest?: Manifest }> {
    const { files } = this.store;
    for (;;) {
      const number = (await listNumbers(files, this.directory)).at(-1);
      if (number === undefined) return { number: 0 };
      const manifest = await readDocument<Manifest>(files, numberedPath(this.directory, number), isManifest);
      // Otherwise a busy writer has pruned it since the listing.
      if (manifest) return { number, manifest };
    }
  }

  /**
   * Finishes the last commit and publishes an empty one, which takes the number that any earlier writer needs next.
   * `choose` is given the last commit's offset, if there is one, and says where to resume.
   */
  async claim(choose: (committed: number | undefined) => Promise<number | undefined>): Promise<void> {
    const { files } = this.store;
    await this.store.own();
    for (let attempt = 1; ; attempt++) {
      const { number, manifest } = await this.latest();
      if (manifest) await this.finish(manifest, true);
      else await files.mkdirs(this.directory);
      const nextOffset = await choose(manifest?.nextOffset ?? undefined);
      this.number = number;
      this.writer = `${number + 1}-${randomUUID()}`;
      try {
        await this.commit([], nextOffset);
        break;
      } catch (error) {
        await this.release();
        if (!(error instanceof Fenced) || attempt === MAX_CLAIMS) throw error;
      }
    }
    // A later writer's directory has a higher number, so it is safe from us however long we have slept.
    for (const { name, path } of await listIfAny(files, this.temporaries))
      if (name !== this.writer && parseInt(name, 10) <= this.number) await this.remove(path);
  }

  async commit(newFiles: readonly NewFile[], nextOffset: number | undefined): Promise<void> {
    const { files, turns } = this.store;
    const number = this.number + 1;
    const temporary = `${this.temporaries}/${this.writer}`;
    const moves = newFiles.map(({ path }, i) => ({ from: `${number}-${i}.tmp`, to: path }));
    const manifest: Manifest = { writer: this.writer, nextOffset: nextOffset ?? null, files: moves };
    const draft = `${temporary}/${number}.json`;
    try {
      await turns.all([
        () => files.create(draft, documentText(manifest)),
        ...moves.map(
          ({ from }, i) =>
            () =>
              files.create(`${temporary}/${from}`, newFiles[i]!.content),
        ),
      ]);
      this.isInDoubt = true;
      await files.rename(draft, numberedPath(this.directory, number));
    } catch (error) {
      // A successor deletes our directory, so losing the partition shows itself in many ways.
      if (!failedWith(error, 'unavailable') && (await this.isOvertaken(number))) throw this.fenced();
      throw error;
    }
    // The number may have been free only because it was pruned. Then a higher one is there.
    const numbers = await listNumbers(files, this.directory);
    if (numbers.at(-1) !== number) throw this.fenced();
    this.number = number;
    const stale = numbers.length < PRUNE_AT ? [] : numbers.slice(0, -KEPT);
    await this.finish(manifest, false);
    this.isInDoubt = false;
    this.nextOffset = nextOffset;
    await turns.all(stale.map((old) => () => this.remove(numberedPath(this.directory, old))));
  }

  /** Deletes the writer's temporary files, unless its successor may need them. */
  async release(): Promise<void> {
    if (!this.isInDoubt) await this.remove(`${this.temporaries}/${this.writer}`);
  }

  private async isOvertaken(number: number): Promise<boolean> {
    const latest = await this.latest();
    return latest.number >= number && latest.manifest?.writer !== this.writer;
  }

  /** Another writer has published, so it has moved any files of ours that count. */
  private fenced(): Fenced {
    this.isInDoubt = false;
    return new Fenced(`Another writer has taken over partition ${this.partition} of ${this.store.topic}.`);
  }

  /** What stays is removed another time. */
  private async remove(path: string): Promise<void> {
    await this.store.files.delete(path, { recursive: true }).catch((error: Error) => {
      if (!failedWith(error, 'unavailable')) this.warn(`Cannot delete ${path}: ${error.message}`);
    });
  }

  private async finish({ writer, files: moves }: Manifest, isRecovery: boolean): Promise<void> {
    const { files, turns, directory } = this.store;
    const temporary = `${this.temporaries}/${writer}`;
    const left = isRecovery && moves.length > 0 ? await listIfAny(files, temporary) : undefined;
    const names = left && new Set(left.map(({ name }) => name));
    const due = moves.filter(({ from }) => names?.has(from) ?? true);
    await turns.all(
      due.map(
        ({ from, to }) =>
          () =>
            this.move(`${temporary}/${from}`, `${directory}/${to}`),
      ),
    );
  }

  /** The writer and its successor may both be at it. */
  private async move(from: string, to: string): Promise<void> {
    const { files } = this.store;
    for (let isParentMade = false; ; isParentMade = true) {
      try {
        return await files.rename(from, to);
      } catch (error) {
        if (!failedWith(error, 'not-found') && !failedWith(error, 'exists')) throw error;
        if (failedWith(error, 'not-found') && !isParentMade) await files.mkdirs(posix.dirname(to));
        else if (await files.stat(from)) throw new SinkFailure(`Cannot commit ${to}: ${(error as Error).message}`);
        else if (await files.stat(to)) return;
        else throw new SinkFailure(`${from} was deleted before it could be committed as ${to}.`);
      }
    }
  }
}
