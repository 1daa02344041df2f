import type { A_Expr_Kind, CommonTableExpr, FuncCall, Node, ResTarget, SelectStmt, TypeName } from 'libpg-query';

/** Reading and making the nodes of libpg-query's trees. */

export function namesOf(list: readonly Node[] | undefined): string[] {
  return (list ?? []).map((node) => ('String' in node ? (node.String.sval ?? '') : '*'));
}

export function nameList(...names: string[]): Node[] {
  return names.map((sval) => ({ String: { sval } }));
}

/** The name of a built-in function, operator or type. Any other keeps its schema. */
function builtInName(list: readonly Node[] | undefined): string {
  const names = namesOf(list);
  return (names[0] === 'pg_catalog' ? names.slice(1) : names).join('.');
}

export interface ColumnName {
  /** The alias of the table, subquery or function. */
  readonly range: string;
  /** Absent for the whole row. */
  readonly name: string | undefined;
}

export function asColumn(node: Node | undefined): ColumnName | undefined {
  const fields = node && 'ColumnRef' in node ? node.ColumnRef.fields : undefined;
  if (fields?.length !== 2) return undefined;
  const [range, name] = namesOf(fields);
  return { range: range!, name: 'A_Star' in fields[1]! ? undefined : name };
}

/** Such as `int8` or `text[]`. A type with a modifier, which may cut or round values, ends in `()`. */
function typeNameOf({ names, typmods, arrayBounds }: TypeName): string {
  return builtInName(names) + (typmods ? '()' : '') + (arrayBounds ? '[]' : '');
}

export function asCast(node: Node | undefined): { arg: Node; type: string } | undefined {
  if (!node || !('TypeCast' in node)) return undefined;
  return { arg: node.TypeCast.arg!, type: typeNameOf(node.TypeCast.typeName!) };
}

export interface Operation {
  readonly operator: string;
  readonly left: Node;
  readonly right: Node;
}

export function asOperation(node: Node | undefined, kind: A_Expr_Kind = 'AEXPR_OP'): Operation | undefined {
  if (!node || !('A_Expr' in node)) return undefined;
  const { name, lexpr, rexpr } = node.A_Expr;
  return node.A_Expr.kind === kind && lexpr && rexpr
    ? { operator: builtInName(name), left: lexpr, right: rexpr }
    : undefined;
}

export function asCall(node: Node | undefined): { name: string; args: Node[]; call: FuncCall } | undefined {
  if (!node || !('FuncCall' in node)) return undefined;
  return { name: builtInName(node.FuncCall.funcname), args: node.FuncCall.args ?? [], call: node.FuncCall };
}

export function asSelect(node: Node | undefined): SelectStmt | undefined {
  return node && 'SelectStmt' in node ? node.SelectStmt : undefined;
}

export function targetsOf(select: SelectStmt): ResTarget[] {
  return (select.targetList ?? []).flatMap((node) => ('ResTarget' in node ? [node.ResTarget] : []));
}

/** The name of an item of a select list, where it is given or is that of a column or function. */
export function outputName({ name, val }: ResTarget): string | undefined {
  if (name !== undefined || !val) return name;
  if ('TypeCast' in val) return outputName({ val: val.TypeCast.arg });
  return namesOf('ColumnRef' in val ? val.ColumnRef.fields : asCall(val)?.call.funcname).at(-1);
}

export function ctesOf({ withClause }: SelectStmt): CommonTableExpr[] {
  return (withClause?.ctes ?? []).flatMap((node) => ('CommonTableExpr' in node ? [node.CommonTableExpr] : []));
}

export function conjunctsOf(node: Node | undefined): Node[] {
  if (!node) return [];
  return 'BoolExpr' in node && node.BoolExpr.boolop === 'AND_EXPR' ? node.BoolExpr.args!.flatMap(conjunctsOf) : [node];
}

export function and(conjuncts: readonly Node[]): Node | undefined {
  return conjuncts.length > 1 ? { BoolExpr: { boolop: 'AND_EXPR', args: [...conjuncts] } } : conjuncts[0];
}

export function or(disjuncts: readonly Node[]): Node {
  return disjuncts.length > 1 ? { BoolExpr: { boolop: 'OR_EXPR', args: [...disjuncts] } } : disjuncts[0]!;
}

export function negation(condition: Node): Node {
  return { BoolExpr: { boolop: 'NOT_EXPR', args: [condition] } };
}

export function columnRef(...names: string[]): Node {
  return { ColumnRef: { fields: nameList(...names) } };
}

/** `type` is built in, and spelt as `typeNameOf` spells it. */
export function cast(arg: Node, type: string): Node {
  const names = nameList('pg_catalog', type.replace('[]', ''));
  return {
    TypeCast: { arg, typeName: { names, arrayBounds: type.endsWith('[]') ? [{ Integer: { ival: -1 } }] : undefined } },
  };
}

/** A row of a table's or view's type. */
export function typedRow(args: Node[], schema: string, name: string): Node {
  const row: Node = { RowExpr: { args, row_format: 'COERCE_EXPLICIT_CALL' } };
  return { TypeCast: { arg: row, typeName: { names: nameList(schema, name) } } };
}

export function operation(left: Node, operator: string, right: Node, kind: A_Expr_Kind = 'AEXPR_OP'): Node {
  return { A_Expr: { kind, name: nameList(operator), lexpr: left, rexpr: right } };
}

export function call(name: string, args: Node[], rest?: FuncCall): Node {
  return { FuncCall: { funcname: nameList('pg_catalog', name), args, ...rest } };
}

export function coalesce(...args: Node[]): Node {
  return { CoalesceExpr: { args } };
}

export function integer(ival: number): Node {
  return { A_Const: { ival: { ival } } };
}

export function textValue(sval: string): Node {
  return { A_Const: { sval: { sval } } };
}

export function bigint(value: number): Node {
  return cast(textValue(String(value)), 'int8');
}

export function nullValue(): Node {
  return { A_Const: { isnull: true } };
}

export function trueValue(): Node {
  return { A_Const: { boolval: { boolval: true } } };
}

export function target(name: string, val: Node): Node {
  return { ResTarget: { name, val } };
}

export function select(parts: SelectStmt): Node {
  return { SelectStmt: { op: 'SETOP_NONE', limitOption: 'LIMIT_OPTION_DEFAULT', ...parts } };
}

export function crossJoin(items: readonly Node[]): Node {
  return items.reduce((larg, rarg) => ({ JoinExpr: { jointype: 'JOIN_INNER', larg, rarg, quals: trueValue() } }));
}

export function subquery(aliasname: string, query: Node, colnames?: Node[]): Node {
  return { RangeSubselect: { subquery: query, alias: { aliasname, colnames } } };
}
