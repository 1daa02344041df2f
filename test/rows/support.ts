import { createHitEncoder } from '#src/rows/hit-encoder.js';
import { fieldType } from '#src/rows/field-types.js';
import type { FieldSpec, HitColumn, Origin, ZoneOffsets } from '#src/rows/contract.js';
import { clusterUrl } from '../support/services.ts';

export const seeded = (numRuns: number) => ({ seed: 20240301, numRuns });

export function field(path: string, type: string, more: Partial<FieldSpec> = {}): FieldSpec {
  return { path, type, coerce: true, ignoreMalformed: false, ...more };
}

export type Column = Partial<HitColumn> & { origin: Origin };

export function source(path: string, type: string, more: Partial<HitColumn> = {}): Column {
  return { origin: { kind: 'source', field: field(path, type) }, ...more };
}

/** A reply whose hits have these sources. */
export function replyOf(sources: (string | Buffer)[]) {
  const hits = sources.flatMap((text, i) => [`${i ? ',' : ''}{"_index":"i","_id":"${i}","_source":`, text, '}']);
  return Buffer.concat(['{"hits":{"hits":[', ...hits, ']}}'].map((part) => Buffer.from(part)));
}

export const hitsStart = (reply: Buffer) => reply.indexOf('"hits":[') + '"hits":'.length;

/** Splits DataRow messages or COPY tuples into their fields. */
export function splitRows(bytes: Buffer, framing = 'dataRow') {
  const rows = [];
  for (let at = 0; at < bytes.length;) {
    const end = framing === 'dataRow' ? at + 1 + bytes.readInt32BE(at + 1) : undefined;
    if (end) at += 5;
    const length = bytes.readInt16BE(at);
    at += 2;
    rows.push(
      Array.from({ length }, () => {
        const size = bytes.readInt32BE(at);
        at += 4 + Math.max(size, 0);
        return size < 0 ? null : bytes.subarray(at - size, at);
      }),
    );
    if (end && end !== at) throw new Error('a DataRow has the wrong length');
  }
  return rows;
}

export function encoderOf(columns: Column[], zone?: ZoneOffsets) {
  const described = columns.map(({ origin, ...more }, i) => ({
    name: `c${i}`,
    type: 'field' in origin ? fieldType(origin.field.type).sqlType : ('varchar' as const),
    isArray: false,
    format: 'text' as const,
    ...more,
  }));
  return createHitEncoder(
    { framing: 'dataRow', columns: described, origins: columns.map(({ origin }) => origin) },
    zone,
  );
}

export const asText = (bytes: Buffer) => splitRows(bytes).map((row) => row.map((value) => value?.toString() ?? null));

export const textRows = (columns: Column[], reply: Buffer) => asText(encoderOf(columns)(reply, hitsStart(reply)).bytes);

/** The cluster's reply, byte for byte. */
export async function rawRequest(path: string, body: string | object) {
  const response = await fetch(`${clusterUrl()}/${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  const reply = Buffer.from(await response.arrayBuffer());
  if (!response.ok) throw new Error(`${path}: ${reply.toString()}`);
  return reply;
}
