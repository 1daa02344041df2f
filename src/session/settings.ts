import type { Engines } from '../engine/contract.js';
import { SqlError, SqlState } from '../sql/error.js';
import { isUserVariable, ownSettings, TRANSACTION_MODES } from './own-settings.js';

/** By lower-case name. Never changed in place, so a savepoint costs nothing. */
export type Values = ReadonlyMap<string, string>;

export interface SettingsSnapshot {
  readonly current: Values;
  /** What remains after COMMIT: `current` without the effects of SET LOCAL. */
  readonly lasting: Values;
}

const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1000, min: 60_000, h: 3_600_000, d: 86_400_000 };

/** One session's settings. Values arrive checked and canonical. */
export class Settings {
  private state: SettingsSnapshot = { current: new Map(), lasting: new Map() };
  private atLogin: Values = this.state.current;
  private atTransactionStart: Values = this.state.current;
  /** What statements take along. It keeps its identity for as long as it keeps its contents. */
  forStatements: Values = this.state.current;

  constructor(
    private readonly defaults: ReturnType<Engines['defaultSettings']>,
    private readonly user: string,
    private readonly maxCount: number,
    private readonly onChange: () => void,
  ) {}

  get snapshot(): SettingsSnapshot {
    return this.state;
  }

  get(name: string): string | undefined {
    const value = this.state.current.get(name);
    if (value !== undefined) return value;
    return (
      (TRANSACTION_MODES.has(name) ? this.atTransactionStart.get(`default_${name}`) : undefined) ?? this.initial(name)
    );
  }

  milliseconds(name: string): number {
    const [, amount = '0', unit = 'ms'] = /^(\d+)([a-z]+)?$/.exec(this.state.current.get(name) ?? '') ?? [];
    return Number(amount) * (MILLISECONDS[unit] ?? 1);
  }

  spelling(name: string): string {
    return this.defaults.get(name)?.name ?? name;
  }

  set(name: string, value: string | undefined, isLocal: boolean): void {
    const { current, lasting } = this.state;
    const changed = this.withValue(current, name, value);
    if (changed.size > this.maxCount) {
      throw new SqlError(SqlState.programLimitExceeded, `a session cannot change more than ${this.maxCount} settings`);
    }
    if (isLocal || TRANSACTION_MODES.has(name)) this.restore({ current: changed, lasting });
    else
      this.restore({ current: changed, lasting: lasting === current ? changed : this.withValue(lasting, name, value) });
  }

  /** What RESET goes back to. Undefined for a default that the engine does not list. */
  resetValue(name: string): string | undefined {
    return this.atLogin.get(name) ?? this.initial(name) ?? (isUserVariable(name) ? '' : undefined);
  }

  resetAll(): void {
    const { current, lasting } = this.state;
    for (const name of new Set([...current.keys(), ...lasting.keys(), ...this.atLogin.keys()])) {
      if (!TRANSACTION_MODES.has(name)) this.set(name, this.resetValue(name), false);
    }
  }

  finishLogin(): void {
    this.commit();
    this.atLogin = this.state.current;
  }

  begin(): void {
    this.atTransactionStart = this.state.current;
  }

  commit(): void {
    const { current, lasting } = this.state;
    if (current !== lasting) this.restore({ current: lasting, lasting });
  }

  restore(snapshot: SettingsSnapshot): void {
    const before = this.state.current;
    this.state = snapshot;
    if (snapshot.current === before) return;
    // Once set, a user's variable stays defined, as in PostgreSQL.
    const lost = [...before.keys()].filter((name) => isUserVariable(name) && !snapshot.current.has(name));
    if (lost.length > 0) {
      const kept = (values: Values): Values => new Map([...values, ...lost.map((name) => [name, ''] as const)]);
      this.state = { current: kept(snapshot.current), lasting: kept(snapshot.lasting) };
    }
    const travelling = [...this.state.current].filter(
      ([name]) => ownSettings.get(name)?.travels ?? !ownSettings.has(name),
    );
    const isSame =
      travelling.length === this.forStatements.size &&
      travelling.every(([name, value]) => this.forStatements.get(name) === value);
    if (!isSame) this.forStatements = new Map(travelling);
    this.onChange();
  }

  private initial(name: string): string | undefined {
    return ownSettings.get(name)?.initial(this.user) ?? this.defaults.get(name)?.value;
  }

  private withValue(values: Values, name: string, value: string | undefined): Values {
    const stored = value === this.initial(name) && !TRANSACTION_MODES.has(name) ? undefined : value;
    if (values.get(name) === stored) return values;
    const changed = new Map(values);
    if (stored === undefined) changed.delete(name);
    else changed.set(name, stored);
    return changed;
  }
}
