import type { Column } from '../../catalog/table.js';
import { anyOf, type Query } from '../../elastic/dsl.js';
import { fieldType } from '../../rows/field-types.js';
import type { ConstantKind } from '../constants.js';
import type { PlanContext } from '../context.js';
import type { Scan } from '../scan.js';
import { floatAmong, floatOrder } from './floats.js';
import { exact, inexact, onRows, terms, unsearchable, unsupported, withConstant, type Match } from './match.js';
import { stringAmong, stringOrder } from './strings.js';
import { wholeNumberAmong, wholeNumberOrder, type Order } from './whole-numbers.js';

/** Queries for the rows in which some value of a column compares in a given way with constants. */

const IPV4_HOST = /^([\d.]+)\/32$/;
/** The cluster refuses an IPv4 network in its IPv6 form. */
const PLAIN_NETWORK = /^([\d.]+|(?!::ffff:)[\da-f:]+)\/\d+$/;
const MAPPED = 'the index does not tell IPv4 from its IPv6 form';
const ROUNDED = 'its rows hold rounded copies of large integers';

/** How to read the constants that are compared with a value of this type. */
export function constantKindFor(type: string | undefined): ConstantKind {
  const element = type?.replace('[]', '');
  if (element === 'timestamptz') return 'time';
  if (element === 'float8') return 'float';
  return element === 'varchar' || element === 'text' || element === 'bool' || element === 'inet' ? 'text' : 'decimal';
}

/** An integer column compared with a float: beyond 1e21, and near 0, the float's text has an exponent. */
function toDecimal(text: string, kind: ConstantKind): string {
  if (kind !== 'float') return text;
  const value = Number(text);
  if (Math.abs(value) >= 2 ** 53) return value < 0 ? '-Infinity' : 'Infinity';
  return Number.isInteger(value) || Number.isNaN(value)
    ? String(value)
    : `${value < 0 ? '-' : ''}${Math.abs(Math.trunc(value))}.5`;
}

/** Beside a float field in another index, a long is rounded to the column's type. */
function isRoundedNear({ type, copy }: Column, value: string): boolean {
  const size = Math.abs(Number(value));
  return type === 'float8' && fieldType(copy!.type).family === 'integer' && size >= 2 ** 53 && size < Infinity;
}

export async function among(scan: Scan, column: Column, values: readonly string[], kind: ConstantKind): Promise<Match> {
  const { copy } = column;
  if (!copy?.isSearchable) return withConstant(scan, column, (value) => values.includes(value)) ?? unsearchable(column);
  if (values.some((value) => isRoundedNear(column, value))) return unsupported(ROUNDED);
  switch (fieldType(copy.type).family) {
    case 'string':
      return stringAmong(scan, column, values);
    case 'integer':
    case 'date':
      return onRows(
        scan,
        column,
        wholeNumberAmong(
          scan,
          copy,
          values.map((value) => toDecimal(value, kind)),
        ),
      );
    case 'float':
      return onRows(scan, column, await floatAmong(scan, column, values.map(Number)));
    case 'boolean':
      return onRows(scan, column, exact(terms(scan, copy.name, values)));
    case 'ip':
      return onRows(
        scan,
        column,
        inexact(
          terms(
            scan,
            copy.name,
            values.map((value) => value.split('/')[0]!),
          ),
          MAPPED,
        ),
      );
    default:
      return unsearchable(column);
  }
}

/** SQL puts IPv4 before all of IPv6, and the index puts it in the middle. */
function addressOrder(field: string, order: Order, value: string): Match {
  const [, address] = IPV4_HOST.exec(value) ?? [];
  if (!address) return unsupported(MAPPED);
  const range = (bounds: object): Query => ({ range: { [field]: bounds } });
  const above = anyOf([range({ gte: address }), range({ lt: '0.0.0.0' })]);
  return inexact(order.startsWith('<') ? range({ gte: '0.0.0.0', lte: address }) : above, MAPPED);
}

export async function ordered(
  scan: Scan,
  column: Column,
  order: Order,
  value: string,
  kind: ConstantKind,
  context: PlanContext,
): Promise<Match> {
  const { copy } = column;
  if (!copy?.isSearchable) return unsearchable(column);
  if (isRoundedNear(column, value)) return unsupported(ROUNDED);
  switch (fieldType(copy.type).family) {
    case 'string':
      return stringOrder(scan, column, order, value, context);
    case 'integer':
    case 'date':
      return onRows(scan, column, wholeNumberOrder(copy, order, toDecimal(value, kind)));
    case 'float':
      return onRows(scan, column, await floatOrder(scan, column, order, Number(value)));
    case 'ip':
      return onRows(scan, column, addressOrder(copy.name, order, value));
    default:
      return unsupported(`the index orders "${column.name}" differently`);
  }
}

export async function inNetwork(scan: Scan, column: Column, network: string): Promise<Match> {
  const { copy } = column;
  if (!copy?.isSearchable) return unsearchable(column);
  return PLAIN_NETWORK.test(network)
    ? onRows(scan, column, inexact({ term: { [copy.name]: network } }, MAPPED))
    : unsupported(MAPPED);
}
