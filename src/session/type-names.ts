import { SqlError, SqlState } from '../sql/error.js';
import type { Session } from './session.js';

export const TEXT_OID = 25;

/** The SQL names of these types, `character` and `bit`, mean a length of one in a cast. */
const UNBOUNDED_TYPES: Readonly<Record<number, string>> = {
  1042: 'bpchar',
  1014: 'bpchar[]',
  1560: '"bit"',
  1561: '"bit"[]',
};

/** What to write after `::` for a built-in type. */
export function castName({ services }: Session, typeOid: number): string {
  const name = UNBOUNDED_TYPES[typeOid] ?? services.engines.typeName(typeOid);
  if (name !== undefined) return name;
  throw new SqlError(SqlState.featureNotSupported, `a value of type ${typeOid} is not supported here`);
}
