// SQL text that knows its own simpler forms, so that a failing query can be shrunk.

export type Sql =
  | string
  | Sql[]
  | { kind: 'table'; name: string }
  | { kind: 'parameter'; value: string | null }
  | { kind: 'list'; items: Sql[]; separator: string; prefix: string }
  | { kind: 'choice'; tag: object; options: Sql[] };

/** Which option each choice takes, if not its first. Choices that share a tag change together. */
export type Choices = ReadonlyMap<object, number>;

export const sql = (texts: TemplateStringsArray, ...parts: (Sql | number)[]): Sql =>
  texts.flatMap((text, i) => [text, typeof parts[i] === 'number' ? String(parts[i]) : (parts[i] ?? '')]);

export const quote = (text: string) => `'${text.replaceAll("'", "''")}'`;
export const table = (name: string): Sql => ({ kind: 'table', name });
export const parameter = (value: string | null): Sql => ({ kind: 'parameter', value });

/** Leaves out empty items, and the prefix too if all are. */
export const list = (items: Sql[], separator = ', ', prefix = ''): Sql => ({ kind: 'list', items, separator, prefix });

/** `full`, which shrinking may replace by one of the others. */
export const shrinksTo = (full: Sql, ...simpler: Sql[]): Sql => ({
  kind: 'choice',
  tag: {},
  options: [full, ...simpler],
});

export const optional = (part: Sql, tag: object = {}): Sql => ({ kind: 'choice', tag, options: [part, ''] });
export const optionals = (parts: Sql[]) => parts.map((part) => optional(part));

export function render(root: Sql, choices: Choices, tableName: (name: string) => string) {
  const parameters: Extract<Sql, { kind: 'parameter' }>[] = [];
  /** The steps that shrinking can still take, outermost first. */
  const steps = new Map<object, number>();
  const print = (node: Sql): string => {
    if (typeof node === 'string') return node;
    if (Array.isArray(node)) return node.map(print).join('');
    switch (node.kind) {
      case 'table':
        return `"${tableName(node.name)}"`;
      case 'parameter':
        return `$${parameters.indexOf(node) + 1 || parameters.push(node)}`;
      case 'list': {
        const text = node.items.map(print).filter(Boolean).join(node.separator);
        return text && node.prefix + text;
      }
      case 'choice':
        if (!choices.has(node.tag)) steps.set(node.tag, node.options.length - 1);
        return print(node.options[choices.get(node.tag) ?? 0]!);
    }
  };
  const text = print(root);
  return { text, values: parameters.map(({ value }) => value), steps };
}
