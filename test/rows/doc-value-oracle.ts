import { docValueFormat } from '#src/rows/field-types.js';
import { cluster, createIndex } from '../support/services.ts';
import { field, rawRequest, replyOf, textRows } from './support.ts';

export interface Trial {
  mapping: { type: string; format?: string; locale?: string; coerce?: boolean; [key: string]: unknown };
  /** JSON texts. */
  values: string[];
}

function attempt(read: () => string | null) {
  try {
    return read();
  } catch (error) {
    return `error ${(error as { code?: string }).code ?? String(error)}`;
  }
}

/** Indexes each value, and lists those that read differently from `_source` and from the doc value (NULL if refused). */
export async function disagreements(index: string, trials: Trial[]) {
  const properties = Object.fromEntries(trials.map(({ mapping }, i) => [`f${i}`, mapping]));
  await createIndex(index, { mappings: { properties } });
  const problems: string[] = [];
  let indexed = 0;
  for (const [i, { mapping, values }] of trials.entries()) {
    const name = `f${i}`;
    const { type, format, locale, coerce = true } = mapping;
    const spec = field(name, type, { format, locale, coerce, ignoreMalformed: true });
    const documents = values.map((value) => `{"${name}":${value}}`);
    const lines = documents.map((document, n) => `{"index":{"_id":"${name}-${n}"}}\n${document}\n`);
    await rawRequest(`${index}/_bulk?refresh=true&filter_path=took`, lines.join(''));
    const reply = await rawRequest(`${index}/_search`, {
      size: values.length,
      query: { exists: { field: name } },
      _source: false,
      docvalue_fields: [{ field: name, format: docValueFormat(spec) }],
    });
    // One hit at a time, so that an error belongs to one value.
    const hits = new Map(
      [...reply.toString().matchAll(/\{"_index":.*?"_id":"\w+-(\d+)".*?\]\}\}/g)].map(([hit, n]) => [+n, hit]),
    );
    indexed += hits.size;
    documents.forEach((document, n) => {
      const hit = Buffer.from(`{"hits":[${hits.get(n) ?? '{}'}]}`);
      const want = attempt(() => textRows([{ origin: { kind: 'docValue', field: spec, name } }], hit)[0][0]);
      const got = attempt(() => textRows([{ origin: { kind: 'source', field: spec } }], replyOf([document]))[0][0]);
      if (got !== want) problems.push(`${JSON.stringify(mapping)} ${values[n]}: want ${want}, got ${got}`);
    });
  }
  await cluster('DELETE', index);
  return { problems, indexed };
}
