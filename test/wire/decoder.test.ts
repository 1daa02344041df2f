import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { serialize } from 'pg-protocol';
import { SqlError } from '#src/sql/error.js';
import { findEncoding, toClient, utf8 } from '#src/wire/encoding.js';
import { FrameReader } from '#src/wire/frames.js';
import { decodeMessage, decodeStartup } from '#src/wire/frontend.js';
import { rawMessage } from '../support/wire-client.ts';

const seeded = { seed: 1, numRuns: 500 };
const text = fc.string({ unit: 'binary' }).map((string) => string.replaceAll('\0', ''));
const name = fc.string({ maxLength: 5 });
const bytes = fc.uint8Array().map((array) => Buffer.from(array));

/** What pg-protocol writes, with what it should be read as. */
const message = fc.oneof(
  text.map((text) => [serialize.query(text), { kind: 'query', text }] as const),
  fc
    .tuple(name, text, fc.array(fc.nat()))
    .map(
      ([name, text, types]) =>
        [serialize.parse({ name, text, types }), { kind: 'parse', name, text, parameterTypes: [...types] }] as const,
    ),
  fc.tuple(name, name, fc.array(fc.option(bytes))).map(([portal, statement, values]) => {
    const parameterFormats = values.map((value) => (value ? 'binary' : 'text'));
    const decoded = {
      kind: 'bind',
      portal,
      statement,
      parameterFormats,
      values: [...values],
      resultFormats: ['binary'],
    };
    return [serialize.bind({ portal, statement, values, binary: true }), decoded] as const;
  }),
  fc
    .tuple(name, fc.nat())
    .map(
      ([portal, rows]) => [serialize.execute({ portal, rows }), { kind: 'execute', portal, maxRows: rows }] as const,
    ),
  name.map((name) => [serialize.describe({ type: 'P', name }), { kind: 'describe', target: 'portal', name }] as const),
  name.map((name) => [serialize.close({ type: 'S', name }), { kind: 'close', target: 'statement', name }] as const),
  fc.constant([serialize.sync(), { kind: 'sync' }] as const),
);

function decodeInPieces(stream: Buffer, sizes: number[], hasStartup: boolean) {
  const reader = new FrameReader(1 << 20);
  const decoded: object[] = [];
  for (let at = 0, i = 0; at < stream.length; i++) {
    reader.push(stream.subarray(at, (at += sizes[i % sizes.length]!)));
    for (;;) {
      const isStartup = hasStartup && decoded.length === 0;
      const frame = isStartup ? reader.nextStartup() : reader.next();
      if (!frame) break;
      decoded.push(isStartup ? decodeStartup(frame) : decodeMessage(frame, utf8));
    }
  }
  return decoded;
}

const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });

test('any split of the bytes decodes the same', () => {
  const parameters = new Map(Object.entries({ user: 'é', client_encoding: 'UTF8' }));
  fc.assert(
    fc.property(fc.array(message), sizes, (messages, sizes) => {
      const stream = Buffer.concat([serialize.startup({ user: 'é' }), ...messages.map(([encoded]) => encoded)]);
      assert.deepEqual(decodeInPieces(stream, sizes, true), [
        { kind: 'startup', minorVersion: 0, parameters },
        ...messages.map(([, decoded]) => decoded),
      ]);
    }),
    seeded,
  );
});

test('random and damaged bytes give messages or a SqlError, whatever the split', () => {
  const framed = fc
    .tuple(fc.constantFrom('', 'Q', 'P', 'B', 'D', 'E', 'C', 'S'), bytes)
    .map(([type, body]) => rawMessage(type, body));
  const damaged = fc
    .tuple(message, fc.nat(), fc.nat(255))
    .map(([[encoded], at, byte]) => Buffer.from(encoded).fill(byte, at % encoded.length, (at % encoded.length) + 1));
  const outcome = (...args: Parameters<typeof decodeInPieces>) => {
    try {
      return decodeInPieces(...args);
    } catch (error) {
      assert.ok(error instanceof SqlError, String(error));
      return error.message;
    }
  };
  fc.assert(
    fc.property(
      fc.array(fc.oneof(bytes, framed, damaged), { maxLength: 3 }),
      sizes,
      fc.boolean(),
      (parts, sizes, hasStartup) => {
        const stream = Buffer.concat(parts);
        assert.deepEqual(outcome(stream, sizes, hasStartup), outcome(stream, [Infinity], hasStartup));
      },
    ),
    { ...seeded, numRuns: 3000 },
  );
});

test('a length is refused before its body arrives', () => {
  for (const header of [
    rawMessage('Q', '', 2 ** 20 + 1),
    rawMessage('S', '', 10_001),
    rawMessage('Q', '', 3),
    rawMessage('B', '', -1),
  ]) {
    assert.throws(() => decodeInPieces(header, [5], false), { code: '08P01', message: 'invalid message length' });
  }
  assert.throws(() => decodeInPieces(rawMessage('', '', 10_001), [4], true), { code: '08P01' });
});

test('bytes pass as UTF-8 exactly when they are, and hold no NUL', () => {
  const piece = fc.oneof(
    text.map((string) => Buffer.from(string)),
    fc.nat(255).map((byte) => Buffer.of(byte)),
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 4 }), (pieces) => {
      const input = Buffer.concat(pieces);
      if (Buffer.from(input.toString()).equals(input) && !input.includes(0)) assert.equal(utf8.toServer(input), input);
      else assert.throws(() => utf8.toServer(input), { code: '22021' });
    }),
    seeded,
  );
});

test('single-byte encodings convert both ways, or fail', () => {
  const cyrillic = findEncoding('Windows-1251')!;
  assert.equal(cyrillic.toServer(Buffer.of(0xc6, 0x3f)).toString(), 'Ж?');
  assert.deepEqual(toClient(cyrillic, 'Ж?'), Buffer.of(0xc6, 0x3f));
  assert.throws(() => findEncoding('WIN1253')!.toServer(Buffer.of(0xaa)), { code: '22P05' });
  for (const lacking of ['é', '😀', '\ufffd']) assert.throws(() => toClient(cyrillic, lacking), { code: '22P05' });
  assert.equal(findEncoding('SJIS'), undefined);
});
