import { SqlError, SqlState } from '../sql/error.js';
import { findEncoding } from '../wire/encoding.js';

/** A setting that the session checks by itself, since the engine does not know it or must not be given it. */
export interface OwnSetting {
  readonly initial: (user: string) => string;
  /** Gives the value as SHOW will, or throws. */
  readonly canonical: (value: string, name: string, user: string) => string;
  /** Whether statements take it along, so that `current_setting` sees it. */
  readonly travels?: boolean;
}

const ISOLATION_LEVELS = ['serializable', 'repeatable read', 'read committed', 'read uncommitted'];
const NAME_BYTES = 63;

/** Each holds for one transaction, and starts as its `default_` twin. */
export const TRANSACTION_MODES: ReadonlySet<string> = new Set([
  'transaction_isolation',
  'transaction_read_only',
  'transaction_deferrable',
]);

function parseBoolean(text: string): boolean | undefined {
  if (/^(t(r(ue?)?)?|y(es?)?|on|1)$/i.test(text)) return true;
  return /^(f(a(l(se?)?)?)?|no?|off?|0)$/i.test(text) ? false : undefined;
}

function invalidValue(name: string, value: string, hint: string): SqlError {
  return new SqlError(SqlState.invalidParameterValue, `invalid value for parameter "${name}": "${value}"`, { hint });
}

function onOrOff(value: string, name: string): string {
  const isOn = parseBoolean(value);
  if (isOn !== undefined) return isOn ? 'on' : 'off';
  throw new SqlError(SqlState.invalidParameterValue, `parameter "${name}" requires a Boolean value`);
}

function isolationLevel(value: string, name: string): string {
  if (ISOLATION_LEVELS.includes(value.toLowerCase())) return value.toLowerCase();
  throw invalidValue(name, value, `Available values: ${ISOLATION_LEVELS.join(', ')}.`);
}

function clientEncoding(value: string, name: string): string {
  const encoding = findEncoding(value);
  if (encoding) return encoding.name;
  throw invalidValue(name, value, 'Use UTF8, SQL_ASCII, or a single-byte encoding such as LATIN1 or WIN1252.');
}

/** Many clients make theirs unique, so asking an engine would slow every connection. */
function applicationName(value: string): string {
  return Buffer.from(value)
    .toString('latin1', 0, NAME_BYTES)
    .replaceAll(/[^ -~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`)
    .slice(0, NAME_BYTES);
}

function standardStrings(value: string, name: string): string {
  if (onOrOff(value, name) === 'on') return 'on';
  throw new SqlError(SqlState.featureNotSupported, 'non-standard string literals are not supported');
}

function noTimeout(value: string, name: string): string {
  if (/^0+\s*(us|ms|s|min|h|d)?$/.test(value)) return '0';
  throw new SqlError(SqlState.featureNotSupported, `parameter "${name}" is not supported`, {
    hint: 'Use statement_timeout and idle_in_transaction_session_timeout.',
  });
}

function noSeed(_value: string, name: string): string {
  throw new SqlError(SqlState.featureNotSupported, `parameter "${name}" is not supported`, {
    hint: 'Call setseed() in the statement that calls random().',
  });
}

function sameUser(value: string, name: string, user: string): string {
  if (value === user || (name === 'role' && value === 'none')) return value;
  throw new SqlError(SqlState.insufficientPrivilege, `permission denied to set ${name.replace('_', ' ')} "${value}"`);
}

function unchangeable(_value: string, name: string): string {
  throw new SqlError(SqlState.cantChangeRuntimeParameter, `parameter "${name}" cannot be changed`);
}

const isolation: OwnSetting = { initial: () => 'read committed', canonical: isolationLevel, travels: true };
const onByDefault: OwnSetting = { initial: () => 'on', canonical: onOrOff, travels: true };
const offByDefault: OwnSetting = { initial: () => 'off', canonical: onOrOff, travels: true };

export const ownSettings: ReadonlyMap<string, OwnSetting> = new Map<string, OwnSetting>([
  ['elastigres.pushdown', onByDefault],
  ['elastigres.approximate', offByDefault],
  ['application_name', { initial: () => '', canonical: applicationName, travels: true }],
  ['client_encoding', { initial: () => 'UTF8', canonical: clientEncoding }],
  ['standard_conforming_strings', { initial: () => 'on', canonical: standardStrings }],
  // PostgreSQL 19 has dropped it, but older clients still turn it off.
  ['escape_string_warning', { ...onByDefault, travels: false }],
  ['role', { initial: () => 'none', canonical: sameUser }],
  ['session_authorization', { initial: (user) => user, canonical: sameUser }],
  ['is_superuser', { initial: () => 'off', canonical: unchangeable }],
  ['transaction_timeout', { initial: () => '0', canonical: noTimeout }],
  ['seed', { initial: () => 'unavailable', canonical: noSeed }],
  ['transaction_isolation', isolation],
  ['transaction_read_only', { ...onByDefault, travels: false }],
  ['transaction_deferrable', offByDefault],
  ['default_transaction_isolation', isolation],
  ['default_transaction_read_only', onByDefault],
  ['default_transaction_deferrable', offByDefault],
]);

/** Such as `my.value`. It may be empty, which a setting of the engine's or of its one extension may not. */
export function isUserVariable(name: string): boolean {
  return name.includes('.') && !/^(elastigres|plpgsql)\./.test(name);
}

/** Throws for a name under our prefix that is not ours, which the engine would take for a user's variable. */
export function findOwnSetting(name: string): OwnSetting | undefined {
  const setting = ownSettings.get(name);
  if (setting || !name.startsWith('elastigres.')) return setting;
  const known = [...ownSettings.keys()].filter((key) => key.startsWith('elastigres.'));
  throw new SqlError(SqlState.undefinedObject, `unrecognized configuration parameter "${name}"`, {
    hint: `The parameters of elastigres are ${known.join(', ')}.`,
  });
}
