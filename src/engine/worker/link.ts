import { receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import type { Notice } from '../../sql/error.js';
import { Cell, type AnswerMessage, type FeedMessage, type SentRows, type WorkerMessage } from '../messages.js';

const OUTPUT_WINDOW_BYTES = 1 << 20;
const NOTICE_OVERHEAD_BYTES = 1024;

/** The worker's end of its ties to the main thread. It works without an event loop, so from inside PostgreSQL. */
export class Link {
  jobId = 0;

  constructor(
    private readonly port: MessagePort,
    private readonly feedPort: MessagePort,
    private readonly answerPort: MessagePort,
    private readonly cells: Int32Array,
  ) {}

  get isCanceled(): boolean {
    return Atomics.load(this.cells, Cell.canceledJob) === this.jobId;
  }

  /** Hands over the memory of `rows`, which the message holds. */
  post(message: WorkerMessage, rows?: SentRows): void {
    this.port.postMessage(message, rows && [rows.bytes.buffer as ArrayBuffer]);
  }

  postRows(rows: SentRows): void {
    this.post({ kind: 'rows', rows, weight: this.#reserve(rows.bytes.length) }, rows);
  }

  postNotice(notice: Notice): void {
    this.post({ kind: 'notice', notice, weight: this.#reserve(NOTICE_OVERHEAD_BYTES + notice.message.length) });
  }

  /** The next message that has arrived for this job's scans. */
  receiveFeed(): FeedMessage | undefined {
    return this.#receive<FeedMessage>(this.feedPort);
  }

  /** Blocks until the main thread has answered. Undefined if the job is canceled first. */
  askSessions(request: string): Buffer | undefined {
    let message: AnswerMessage | undefined;
    this.post({ kind: 'askSessions', request });
    this.waitUntil(() => (message = this.#receive<AnswerMessage>(this.answerPort)) !== undefined);
    return message && Buffer.from(message.answer);
  }

  /** False if the job was canceled, or the main thread was silent for `patienceMs`. */
  waitUntil(isReady: () => boolean, patienceMs = Infinity): boolean {
    for (;;) {
      const rings = Atomics.load(this.cells, Cell.doorbell);
      if (this.isCanceled) return false;
      if (isReady()) return true;
      if (Atomics.wait(this.cells, Cell.doorbell, rings, patienceMs) === 'timed-out') return false;
    }
  }

  /** Messages for earlier jobs are dropped. */
  #receive<Message extends { readonly jobId: number }>(port: MessagePort): Message | undefined {
    for (;;) {
      const message = receiveMessageOnPort(port)?.message as Message | undefined;
      if (!message || message.jobId === this.jobId) return message;
    }
  }

  /** Waits for the main thread, never for the client, so that output cannot pile up between the threads. */
  #reserve(weight: number): number {
    this.waitUntil(() => Atomics.load(this.cells, Cell.outputInFlight) < OUTPUT_WINDOW_BYTES);
    Atomics.add(this.cells, Cell.outputInFlight, weight);
    return weight;
  }
}
