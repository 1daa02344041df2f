import { randomUUID } from 'node:crypto';
import type { Connection } from '../wire/connection.js';
import { cannotCheck, wrongPassword } from './refusal.js';
import { provesPassword } from './scram.js';
import { LoginThrottle } from './throttle.js';
import { parseUsers, readUsers, readUserText, type Users } from './user-file.js';
import { decoyVerifier, makeVerifier } from './verifier.js';

/** Checks logins against the file of users, as it is at each. */
export class UserLogin {
  readonly #modelOfLastResort = makeVerifier(randomUUID());
  readonly #throttle = new LoginThrottle();
  #text: string | undefined;
  #verifiers: Users['verifiers'];

  /** Throws if the file is missing or has a bad line. */
  constructor(
    private readonly file: string,
    private readonly log: (message: string) => void,
  ) {
    this.#verifiers = readUsers(file);
  }

  async check(connection: Connection, user: string): Promise<void> {
    this.#refresh();
    // A decoy that comes from a real secret survives restarts, as real salts do.
    const [model = this.#modelOfLastResort] = this.#verifiers.values();
    const decoy = decoyVerifier(user, model);
    const judge = (isRight: () => boolean): Promise<boolean> =>
      this.#throttle.attempt(connection.peer.address, user, isRight);
    if (!(await provesPassword(connection, this.#verifiers.get(user) ?? decoy, judge))) throw wrongPassword(user);
  }

  #refresh(): void {
    let text: string;
    try {
      text = readUserText(this.file);
    } catch (error) {
      this.log((error as Error).message);
      throw cannotCheck();
    }
    if (text === this.#text) return;
    const { verifiers, problems } = parseUsers(this.file, text);
    for (const problem of problems) this.log(`${problem} The line is ignored.`);
    this.#text = text;
    this.#verifiers = verifiers;
  }
}
