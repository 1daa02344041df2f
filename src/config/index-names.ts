/** Anything else would mean more than a name to the cluster: a list, an exclusion, date math, a remote or an API. */
export function isIndexExpression(name: string): boolean {
  return !/^[-+_]|^\.\.?$|[\\/?"<>| ,#:]/.test(name);
}
