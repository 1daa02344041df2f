// The search functions. They exist for PostgreSQL to bind; the planner takes every call out of the query.

const REFUSAL = `LANGUAGE plpgsql STABLE AS $$
BEGIN
  RAISE feature_not_supported USING MESSAGE = 'a search function can be used only in a query of an index';
END $$`;

/** JSON may also come as text, which is how some drivers send every string. */
const withOptions = (parameters: string): string[] => [parameters, `${parameters}, jsonb`, `${parameters}, text`];

const SIGNATURES: readonly (readonly [name: string, result: string, parameters: readonly string[]])[] = [
  ['match', 'bool', withOptions('anyelement, text')],
  ['match_phrase', 'bool', withOptions('anyelement, text')],
  ['multi_match', 'bool', ['text, VARIADIC text[]']],
  ['query_string', 'bool', [...withOptions('text'), ...withOptions('record, text')]],
  ['es_query', 'bool', ['jsonb', 'text', 'record, jsonb', 'record, text']],
  ['highlight', 'varchar', withOptions('anyelement')],
];

// Only a built-in can take "any", and this one does nothing but refuse. The overload above types bare parameters.
const MIXED_MULTI_MATCH = `
CREATE FUNCTION pg_catalog.multi_match(text, VARIADIC "any") RETURNS bool LANGUAGE internal STABLE AS 'shell_in';`;

export const SEARCH_SQL = [
  ...SIGNATURES.flatMap(([name, result, overloads]) =>
    overloads.map((parameters) => `CREATE FUNCTION pg_catalog.${name}(${parameters}) RETURNS ${result} ${REFUSAL};`),
  ),
  MIXED_MULTI_MATCH,
].join('\n');
