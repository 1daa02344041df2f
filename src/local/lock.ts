import lockfile from 'proper-lockfile';

export type Release = () => Promise<void>;

/** Takes a lock shared between processes, unless it is held. A killed holder's lock lapses after ten seconds. */
export async function tryLock(path: string): Promise<Release | undefined> {
  let lapsed = false;
  try {
    // A suspended machine lets the lock lapse too, which is no reason to crash, as the library would.
    const release = await lockfile.lock(path, { realpath: false, update: 2000, onCompromised: () => (lapsed = true) });
    return async () => (lapsed ? undefined : release());
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ELOCKED') return undefined;
    throw error;
  }
}
