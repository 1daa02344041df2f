import { fileURLToPath } from 'node:url';

/** Where this installation keeps its example settings and rows. */
export const EXAMPLES = fileURLToPath(new URL('../../../etc/loader', import.meta.url));
