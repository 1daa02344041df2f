/** Runs so many jobs at once, and the others in their order of arrival. */
export class Turns {
  private readonly waiting = new Set<() => void>();

  constructor(private free: number) {}

  async take<Result>(job: () => Promise<Result>): Promise<Result> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.add(resolve));
    try {
      return await job();
    } finally {
      const [next] = this.waiting;
      if (!next) this.free++;
      else {
        this.waiting.delete(next);
        next();
      }
    }
  }

  /** Starts no more jobs once one has failed, and leaves none running behind its rejection. */
  async all(jobs: readonly (() => Promise<unknown>)[]): Promise<void> {
    const errors: unknown[] = [];
    const attempt = async (job: () => Promise<unknown>): Promise<void> => {
      if (errors.length === 0) await job().catch((error: unknown) => errors.push(error));
    };
    await Promise.all(jobs.map((job) => this.take(() => attempt(job))));
    if (errors.length > 0) throw errors[0];
  }
}
