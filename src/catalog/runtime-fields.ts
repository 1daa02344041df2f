import type { FieldSpec } from '../rows/contract.js';
import type { Property, RootMapping } from './index-definition.js';
import type { MappedField } from './mapping.js';

function computed(path: string, { type = 'keyword', format }: Property, isDerived: boolean): [string, MappedField] {
  const spec: FieldSpec = { path, type, format, coerce: true, ignoreMalformed: false };
  // A derived date cannot be asked for in another format than its own, as a stored one cannot.
  const origin = { kind: isDerived ? 'stored' : 'docValue', field: spec, name: path, isComputed: true } as const;
  return [path, { spec, origin, hasStandardWords: false, mayPredateMapping: false, isDeclaredArray: false }];
}

/** Elasticsearch's runtime fields and OpenSearch's derived fields, which the cluster computes for each hit. */
export function runtimeFields({ runtime, derived }: RootMapping): [string, MappedField][] {
  return (
    Object.entries({ ...runtime, ...derived })
      .flatMap(([name, property]) =>
        property.type === 'composite'
          ? Object.entries(property.fields ?? {}).map(([part, inner]) => computed(`${name}.${part}`, inner, false))
          : [computed(name, property, property === derived?.[name])],
      )
      // The cluster would take the star for a pattern.
      .filter(([path]) => !path.includes('*'))
  );
}
