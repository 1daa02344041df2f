import { inPython, jdbc, psql } from './programs.js';
import { byProtocol, copy, cursor, extended, pipelined, portal, simple } from './protocol.js';
import type { Opener } from './reader.js';

export interface Interface {
  readonly name: string;
  readonly open: Opener;
  /** The part of `weblogs` that its large results hold, if not the usual one. */
  readonly share?: number;
  /** How often it runs each statement. Its times are for one. */
  readonly repeats?: number;
  readonly isSecured?: boolean;
}

/** For those that make a round trip for every row, or run each statement many times. */
const SMALL_SHARE = 1 / 500;
/** For the drivers that take longer over a row than any server does. */
const SLOW_CLIENT_SHARE = 1 / 25;
const PIPELINED = 10;

export const baseline: Interface = { name: 'simple protocol', open: byProtocol(simple) };

export const interfaces: readonly Interface[] = [
  baseline,
  { name: 'extended, text', open: byProtocol(extended('text')) },
  { name: 'extended, binary', open: byProtocol(extended('binary')) },
  { name: `pipeline of ${PIPELINED}`, open: byProtocol(pipelined(PIPELINED)), share: SMALL_SHARE, repeats: PIPELINED },
  { name: 'portal, 1000 rows', open: byProtocol(portal(1000)) },
  { name: 'FETCH 1', open: byProtocol(cursor(1)), share: SMALL_SHARE },
  { name: 'FETCH 1000', open: byProtocol(cursor(1000)) },
  { name: 'FETCH 1000, SCROLL', open: byProtocol(cursor(1000, { kind: 'SCROLL CURSOR' })) },
  { name: 'FETCH 1000, WITH HOLD', open: byProtocol(cursor(1000, { kind: 'CURSOR WITH HOLD' })) },
  { name: 'FETCH 1000, then binary', open: byProtocol(cursor(1000, { turnsBinary: true })) },
  { name: 'COPY text', open: byProtocol(copy('text')) },
  { name: 'COPY csv', open: byProtocol(copy('csv')) },
  { name: 'COPY binary', open: byProtocol(copy('binary')) },
  { name: 'TLS', open: byProtocol(simple), isSecured: true },
  { name: 'encoding LATIN1', open: byProtocol(simple, "SET client_encoding = 'LATIN1'") },
  { name: 'zone Europe/Berlin', open: byProtocol(simple, "SET TimeZone = 'Europe/Berlin'") },
  { name: 'DateStyle German', open: byProtocol(simple, 'SET DateStyle = German') },
  { name: 'extra_float_digits 0', open: byProtocol(simple, 'SET extra_float_digits = 0') },
  { name: 'psql', open: psql(), share: SLOW_CLIENT_SHARE },
  { name: 'psql, FETCH_COUNT', open: psql(1000), share: SLOW_CLIENT_SHARE },
  { name: 'JDBC', open: jdbc() },
  { name: 'JDBC, fetch size 1000', open: jdbc(1000) },
  { name: 'ODBC', open: inPython('odbc'), share: SLOW_CLIENT_SHARE },
  { name: 'ODBC, UseDeclareFetch', open: inPython('odbc-cursor'), share: SLOW_CLIENT_SHARE },
  { name: 'psycopg', open: inPython('psycopg'), share: SLOW_CLIENT_SHARE },
  { name: 'psycopg, named cursor', open: inPython('psycopg-cursor'), share: SLOW_CLIENT_SHARE },
];
