/** The PostgreSQL types that a column can have, by their names in pg_type. */
export const sqlTypes = {
  bool: { oid: 16, arrayOid: 1000 },
  bytea: { oid: 17, arrayOid: 1001 },
  int8: { oid: 20, arrayOid: 1016 },
  int2: { oid: 21, arrayOid: 1005 },
  int4: { oid: 23, arrayOid: 1007 },
  float4: { oid: 700, arrayOid: 1021 },
  float8: { oid: 701, arrayOid: 1022 },
  inet: { oid: 869, arrayOid: 1041 },
  varchar: { oid: 1043, arrayOid: 1015 },
  date: { oid: 1082, arrayOid: 1182 },
  timestamp: { oid: 1114, arrayOid: 1115 },
  timestamptz: { oid: 1184, arrayOid: 1185 },
  numeric: { oid: 1700, arrayOid: 1231 },
  jsonb: { oid: 3802, arrayOid: 3807 },
} as const;

export type SqlType = keyof typeof sqlTypes;

export const TEXT_OID = 25;

/** Knows the types of columns, and `text`. */
export function typeNameByOid(wanted: number): SqlType | 'text' | undefined {
  return wanted === TEXT_OID
    ? 'text'
    : (Object.keys(sqlTypes) as SqlType[]).find((name) => sqlTypes[name].oid === wanted);
}

/** The numeric types, each of which widens to those after it. */
export const WIDENING: readonly SqlType[] = ['int2', 'int4', 'int8', 'numeric', 'float8'];

export interface ColumnType {
  readonly type: SqlType;
  readonly isArray: boolean;
}

export function typeSql({ type, isArray }: ColumnType): string {
  return `pg_catalog.${type}${isArray ? '[]' : ''}`;
}

/** In place of a parameter's type: PostgreSQL is to infer it. */
export const INFERRED = 0;

/** How many expressions we evaluate in one statement: well under PostgreSQL's limit on a select list. */
export const EXPRESSIONS_PER_STATEMENT = 1000;
