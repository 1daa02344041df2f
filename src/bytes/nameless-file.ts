import { randomUUID } from 'node:crypto';
import { open, unlink, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A temporary file that loses its name at once, so that nothing is left behind however the process ends. */
export async function openNameless(purpose: string): Promise<FileHandle> {
  const path = join(tmpdir(), `elastigres-${purpose}-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  await unlink(path);
  return file;
}
