import { lookup } from 'node:dns/promises';
import type { Queries } from '../query/contract.js';
import type { Connection } from '../wire/connection.js';
import { isLoopback } from '../wire/loopback.js';

/** What a login gives a session. */
export interface Grant {
  readonly queries: Queries;
  /** As in StatementContext. */
  readonly realm?: string;
  /** Called when the session has ended. */
  readonly release?: () => void;
}

/** Who may log in, and what they then query. */
export interface Access {
  readonly checksPasswords: boolean;
  /** Rejects with what the client is told. `isExposed` says that the server listens beyond loopback. */
  admit(connection: Connection, user: string, isExposed: boolean): Promise<Grant>;
}

export async function listeningAddress(host: string, { checksPasswords }: Access): Promise<string> {
  // To Node, an empty host means every address.
  const { address } = await lookup(host || '0.0.0.0');
  if (checksPasswords || isLoopback(address)) return address;
  throw new Error(
    `cannot listen on "${host}": without authentication, only a loopback address such as 127.0.0.1 is allowed. ` +
      'Add a user with "elastigres user add NAME", or pass --auth cluster.',
  );
}
