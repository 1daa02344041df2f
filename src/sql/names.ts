export interface QualifiedName {
  readonly schema: string;
  readonly name: string;
}

export const PUBLIC_SCHEMA = 'public';
/** Holds a session's temporary views, and is searched before all others. */
export const TEMPORARY_SCHEMA = 'pg_temp';

export function keyOf({ schema, name }: QualifiedName): string {
  return `${schema}\0${name}`;
}

export function isSystemSchema(schema: string): boolean {
  return schema.startsWith('pg_') || schema === 'information_schema';
}
