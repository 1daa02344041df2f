import { LRUCache } from 'lru-cache';
import type { Engines } from '../engine/contract.js';
import { SqlError, SqlState } from '../sql/error.js';
import { quoteLiteral } from '../sql/quote.js';
import type { StatementContext } from '../sql/result.js';
import { findOwnSetting } from './own-settings.js';

const CACHED_CHARACTERS = 1 << 20;
const MAX_COMMAND_LENGTH = 1 << 16;

/** Checks new values of settings and spells them as SHOW does. All sessions share what the engines have answered. */
export class SettingChecker {
  private readonly answers = new LRUCache<string, string>({
    maxSize: CACHED_CHARACTERS,
    sizeCalculation: (value, key) => key.length + value.length,
  });

  constructor(private readonly engines: Engines) {}

  /** Takes a value as `set_config` or a start-up packet gives it, where a list is one string. */
  async checkValue(name: string, value: string, context: StatementContext): Promise<string> {
    return (
      findOwnSetting(name)?.canonical(value, name, context.user) ??
      this.checkCommand(
        name,
        `SELECT pg_catalog.set_config(${quoteLiteral(name)}, ${quoteLiteral(value)}, false)`,
        context,
      )
    );
  }

  /** The value that a setting of the engine's has after the command. */
  async checkCommand(name: string, command: string, context: StatementContext): Promise<string> {
    if (command.length > MAX_COMMAND_LENGTH) {
      throw new SqlError(SqlState.programLimitExceeded, `the value for parameter "${name}" is too long`, {
        detail: `The limit is about ${MAX_COMMAND_LENGTH} characters.`,
      });
    }
    // The outcome may depend on the old value: `SET DateStyle = ISO` keeps the order of day and month.
    const before = context.settings.get(name);
    const key = JSON.stringify([command, before]);
    let value = this.answers.get(key);
    if (value === undefined) {
      const settings = new Map(before === undefined ? [] : [[name, before]]);
      [value = ''] = (await this.engines.trySettings({ ...context, settings }, [command], [name])).values();
      this.answers.set(key, value);
    }
    return value;
  }
}
