import { randomUUID, timingSafeEqual } from 'node:crypto';
import { LoginThrottle } from '../auth/throttle.js';
import { parseUsers, readUsers, readUserText } from '../auth/user-file.js';
import { makeVerifier } from '../auth/verifier.js';
import type { Authenticate } from '../connect/rest/guard.js';
import { RestError } from '../connect/rest/http.js';
import { SqlError } from '../sql/error.js';
import { warn } from './output.js';

/** Checks passwords against the file of `elastigres user add`, as it is at each call. Throws if the file is bad. */
export function restLogin(file: string): Authenticate {
  readUsers(file);
  const throttle = new LoginThrottle();
  // An unknown user takes as long as a known one.
  const decoy = makeVerifier(randomUUID());
  return async (user, password, address) => {
    const isRight = (): boolean => {
      const { salt, storedKey } = parseUsers(file, readUserText(file)).verifiers.get(user) ?? decoy;
      return timingSafeEqual(makeVerifier(password, Buffer.from(salt)).storedKey, storedKey);
    };
    try {
      return await throttle.attempt(address, user, isRight);
    } catch (error) {
      if (error instanceof SqlError) throw new RestError(429, 'Too many failed logins. Wait some seconds.');
      warn((error as Error).message);
      throw new RestError(503, "Passwords cannot be checked. See the worker's log.");
    }
  };
}
