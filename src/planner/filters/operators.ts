export const NEGATIONS: Record<string, string> = { '=': '<>', '<>': '=', '<': '>=', '<=': '>', '>': '<=', '>=': '<' };

/** The operator that says the same with its operands swapped. */
export const MIRRORS: Record<string, string> = {
  '=': '=',
  '<>': '<>',
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
  '&&': '&&',
  '<@': '@>',
  '>>': '<<',
  '>>=': '<<=',
};
