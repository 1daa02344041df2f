import { MessageChannel } from 'node:worker_threads';

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees the whole ArrayBuffer behind `bytes` now, by transferring it to a closed port. The collector would first let
 * tens of megabytes gather in each thread.
 */
export function freeBytes(bytes: ArrayBufferView): void {
  nowhere.postMessage(undefined, [bytes.buffer as ArrayBuffer]);
}
