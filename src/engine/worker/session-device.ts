import { SESSION_DEVICE } from '../session-sql.js';
import type { Backend } from './backend.js';
import type { Link } from './link.js';

/** The file from which PostgreSQL reads what the main thread says of the sessions. */
export class SessionDevice {
  /** What the next open asks. */
  request: string | undefined;
  #unread: Uint8Array | undefined;

  constructor(backend: Backend, link: Link) {
    backend.addDevice(SESSION_DEVICE, {
      size: () => 0,
      open: () => {
        this.#unread = this.request === undefined ? undefined : link.askSessions(this.request);
        this.request = undefined;
        return this.#unread !== undefined;
      },
      read: (target) => {
        const part = this.#unread?.subarray(0, target.length) ?? [];
        target.set(part);
        this.#unread = this.#unread?.subarray(part.length);
        return part.length;
      },
    });
  }
}
