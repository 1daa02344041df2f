// What the cluster under test has. A test that needs more is left out, and the runner counts it as skipped.
import { randomUUID } from 'node:crypto';
import { cluster } from './services.js';

const UNKNOWN = RegExp(
  [
    /no handler for type \[\w+\]|mapper type \[\w+\] declared on field/,
    /analyzer \[\w+\] (not found|has not been configured)|failed to find filter under name \[\w+\]/,
    /unsupported parameters: +\[(runtime|derived|meta)|unknown (setting|parameter) \[[\w.]+\]/,
    /setting \[[\w.]+\], not (recognized|dynamically updateable)/,
    /setting for the `\w+` field has been deprecated and removed/,
    /no handler found for uri|unsupported lang \[painless\]/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
);

/** Whether a request failed as the cluster does not know a type, an analyzer, a setting or an API: if so, its words. */
export function lackBehind(error: unknown) {
  const [words] = UNKNOWN.exec((error as Error).message) ?? [];
  if (!words) throw error;
  return `this cluster says: ${words}`;
}

/** Why the cluster cannot have such an index, or false. */
export async function lacksIndex(definition: object) {
  const name = `features_${randomUUID()}`;
  const lack = await cluster('PUT', name, definition).then(() => false as const, lackBehind);
  if (!lack) await cluster('DELETE', name);
  return lack;
}

/** Why the cluster cannot map all of these fields, or false. A string stands for a field of that type. */
export function lacks(...properties: (string | object)[]) {
  const entries = properties.map((type, i) => [`f${i}`, typeof type === 'string' ? { type } : type]);
  return lacksIndex({ mappings: { properties: Object.fromEntries(entries) } });
}

/** Why the cluster does not have the API at this path, or false. Some take an unknown path for an index's name. */
export function lacksApi(path: string) {
  return cluster('GET', path).then(
    () => false as const,
    (error: Error) =>
      /invalid_index_name|Incorrect HTTP method|index_not_found/.test(error.message)
        ? `this cluster has no ${path}`
        : lackBehind(error),
  );
}

/** Why the cluster runs no scripts, or false. */
export function lacksScripts() {
  return cluster('PUT', '_scripts/features_probe', { script: { lang: 'painless', source: '1' } }).then(
    () => cluster('DELETE', '_scripts/features_probe').then(() => false as const),
    lackBehind,
  );
}
