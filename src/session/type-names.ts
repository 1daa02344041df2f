import { SqlError, SqlState } from '../sql/error.js';
import type { Session } from './session.js';

/** What to write after `::` for a built-in type. */
export function castName({ services }: Session, typeOid: number): string {
  const name = services.engines.typeName(typeOid);
  if (name !== undefined) return name;
  throw new SqlError(SqlState.featureNotSupported, `a value of type ${typeOid} is not supported here`);
}
