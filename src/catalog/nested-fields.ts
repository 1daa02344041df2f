import { indexedCopy, type IndexedCopy } from './indexed-copy.js';
import { flag, type IndexSettings, type Property, type RootMapping } from './index-definition.js';

/** A field inside nested documents, where the cluster can search it by whole values. */
export interface NestedField {
  readonly path: string;
  /** The path of the innermost nested documents that hold it. */
  readonly scope: string;
  readonly copy: IndexedCopy;
}

/** Undefined for any other type than `nested`. */
export function nestedFieldsOf(
  path: string,
  nested: Property,
  root: RootMapping,
  settings: IndexSettings,
): NestedField[] | undefined {
  const collect = (path: string, property: Property, scope: string): NestedField[] => {
    const { type = 'object', enabled, properties = {} } = property;
    if (type === 'object' || type === 'nested') {
      return Object.entries(flag(enabled, true) ? properties : {}).flatMap(([name, inner]) =>
        collect(`${path}.${name}`, inner, type === 'nested' ? path : scope),
      );
    }
    const copy = indexedCopy(path, property, false, root, settings);
    const isComputed = property.script !== undefined || Object.hasOwn({ ...root.runtime, ...root.derived }, path);
    if (!copy?.isSearchable || isComputed) return [];
    return [{ path, scope, copy }];
  };
  return nested.type === 'nested' ? collect(path, nested, path) : undefined;
}
