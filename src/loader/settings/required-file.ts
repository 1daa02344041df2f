import { join } from 'node:path';
import { exists } from '../../config/text-file.js';
import { EXAMPLES } from './examples.js';

/** The path of the file that tells one of the command's two directories. */
export function requiredFile(directory: string, name: string, ordinal: string, argument: string): string {
  const path = join(directory, name);
  if (exists(path)) return path;
  const example = join(EXAMPLES, argument);
  throw new Error(
    `${path} does not exist. The ${ordinal} argument is the ${argument} directory, such as a copy of ${example}.`,
  );
}
