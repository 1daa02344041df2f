import { operationSettings } from '../config/operation.js';

const MEBIBYTE = 1024 * 1024;

export const defaultLimits = {
  /** Sessions at once. As many again may be logging in or cancelling. */
  connections: operationSettings().limits.connections,
  loginTimeoutMs: 60_000,
  /** One protocol message, such as a Bind with all its values. */
  messageBytes: 64 * MEBIBYTE,
  /** Characters of SQL in one message. A tree is thirty times the size of its text, so this is far below `messageBytes`. */
  queryLength: 2 * MEBIBYTE,
  /** This and the limits below hold for each session. */
  preparedStatements: 10_000,
  /** Portals and cursors together. */
  portals: 1000,
  savepoints: 10_000,
  /** Settings that are not at their defaults. */
  settings: 1000,
  /** The text of the prepared statements; and, counted apart, the text and parameters of the portals. */
  retainedBytes: 128 * MEBIBYTE,
  /** The rows that the scrollable cursors keep on disk. */
  scrollBytes: 1024 * MEBIBYTE,
};

export type Limits = Readonly<typeof defaultLimits>;
