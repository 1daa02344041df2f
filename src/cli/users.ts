import { checkUserName, readUsers, writeUser } from '../auth/user-file.js';
import { makeVerifier } from '../auth/verifier.js';
import { hasUsersFile, usersFile } from '../config/security.js';
import { log } from './output.js';
import { readNewPassword } from './password-input.js';

export async function addUser(name: string, directory?: string): Promise<void> {
  checkUserName(name);
  const file = usersFile(directory);
  const isFirst = !hasUsersFile(directory);
  const wasThere = await writeUser(file, name, makeVerifier(await readNewPassword()));
  log(wasThere ? `Changed the password of ${name} in ${file}.` : `Added ${name} to ${file}.`);
  if (isFirst) log('A server that is running without authentication needs a restart to ask for passwords.');
}

export async function removeUser(name: string, directory?: string): Promise<void> {
  const file = usersFile(directory);
  if (!readUsers(file).has(name)) throw new Error(`${file} has no user ${JSON.stringify(name)}.`);
  await writeUser(file, name, undefined);
  log(`Removed ${name} from ${file}. Sessions that are open stay open.`);
}

export function listUsers(directory?: string): void {
  for (const name of [...readUsers(usersFile(directory)).keys()].sort()) console.log(name);
}
