import { indexedCopy, type IndexedCopy } from './indexed-copy.js';
import { flag, mapsEveryField, type IndexSettings, type Property, type RootMapping } from './index-definition.js';

/** A field inside nested documents, where the cluster can search it by whole values. */
export interface NestedField {
  readonly path: string;
  /** The path of the innermost nested documents that hold it. */
  readonly scope: string;
  readonly copy: IndexedCopy;
  /** It may have been mapped after some documents were indexed. */
  readonly mayPredateMapping: boolean;
}

/** Undefined for any other type than `nested`. */
export function nestedFieldsOf(
  path: string,
  nested: Property,
  inheritsDynamic: boolean,
  root: RootMapping,
  settings: IndexSettings,
): NestedField[] | undefined {
  const collect = (path: string, property: Property, scope: string, inherited: boolean): NestedField[] => {
    const { type = 'object', enabled, properties = {} } = property;
    if (type === 'object' || type === 'nested') {
      const isDynamic = inherited && mapsEveryField(property, true);
      return Object.entries(flag(enabled, true) ? properties : {}).flatMap(([name, inner]) =>
        collect(`${path}.${name}`, inner, type === 'nested' ? path : scope, isDynamic),
      );
    }
    const copy = indexedCopy(path, property, false, settings);
    const isComputed = property.script !== undefined || Object.hasOwn({ ...root.runtime, ...root.derived }, path);
    if (!copy?.isSearchable || isComputed) return [];
    return [{ path, scope, copy, mayPredateMapping: !inherited }];
  };
  return nested.type === 'nested' ? collect(path, nested, path, inheritsDynamic) : undefined;
}
