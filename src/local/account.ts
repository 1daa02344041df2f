import { execFileSync } from 'node:child_process';
import { chownSync } from 'node:fs';

export interface Account {
  readonly uid: number;
  readonly gid: number;
}

/** Who runs a server that refuses to run as root: `nobody` for root, and no one else for an ordinary user. */
export function unprivilegedAccount(): Account | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

export function handOver(path: string, account: Account | undefined): void {
  if (account) chownSync(path, account.uid, account.gid);
}
