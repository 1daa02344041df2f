import type { QueryRequest, QueryResult } from '../query/contract.js';
import type { Description, Parameter, StatementContext } from '../sql/result.js';

export type Request = Omit<QueryRequest, 'statement'>;

/** `isBinding` is as for `Queries.describe`. */
type Describe = (parameterTypes: readonly number[], isBinding: boolean) => Promise<Description>;

/** A statement that returns rows. Opening one changes nothing that the client can see, so Describe may do it. */
export interface RowsAction {
  readonly kind: 'rows';
  readonly describe: Describe;
  readonly open: (request: Request, context: StatementContext) => Promise<QueryResult>;
  /** It reads another portal, so no portal may read it in turn. */
  readonly isFetch?: boolean;
}

/** A statement that returns only its command tag. */
export interface CommandAction {
  readonly kind: 'command';
  /** Absent if there is nothing to check or infer before it runs. */
  readonly describe?: Describe;
  readonly run: (parameters: readonly Parameter[]) => string | Promise<string>;
  /** It ends a failed transaction, and so is allowed in one. */
  readonly isRecovery?: boolean;
}

/** What a statement does in one session. */
export type Action = RowsAction | CommandAction;

export function command(run: CommandAction['run']): CommandAction {
  return { kind: 'command', run };
}
