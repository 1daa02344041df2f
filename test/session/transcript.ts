import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { serialize } from 'pg-protocol';
import { startServer } from '../support/server.ts';
import { oracleUrl } from '../support/services.ts';
import { WireClient } from '../support/wire-client.ts';

/** A Query; or messages, after which the replies are read through one of the types in `until`. */
export type Step = string | { send: Buffer[]; until: string };

export const synced = (...messages: Buffer[]): Step => ({ send: [...messages, serialize.sync()], until: 'Z' });
export const parse = (text: string, name = '', types: number[] = []) => serialize.parse({ text, name, types });
export const bind = serialize.bind;
export const execute = (portal = '', rows = 0) => serialize.execute({ portal, rows });
export const describePortal = (name = '') => serialize.describe({ type: 'P', name });
export const describeStatement = (name = '') => serialize.describe({ type: 'S', name });

/** One statement through the extended protocol, as most drivers send it. */
export const extended = (text: string, options: Parameters<typeof bind>[0] = {}) => [
  parse(text),
  bind(options),
  describePortal(),
  execute(),
];

export async function play(url: string, steps: Step[], parameters: Record<string, string> = {}) {
  const client = await WireClient.login(url, { default_transaction_read_only: 'on', ...parameters });
  try {
    const lines = client.greeting.filter((line) => !/^S (server_version|is_superuser) /.test(line)).sort();
    for (const step of steps) {
      lines.push(`> ${typeof step === 'string' ? step : JSON.stringify(Buffer.concat(step.send).toString('latin1'))}`);
      client.send(...(typeof step === 'string' ? [serialize.query(step)] : step.send));
      const all = await client.until(typeof step === 'string' ? 'Z' : step.until);
      // We differ in whether columns are described just before an error, since ours are certain only once work starts.
      const replies = all.filter((line, i) => !(/^[Tn]\b/.test(line) && all[i + 1]?.startsWith('ERROR')));
      // Settings are reported in no particular order.
      const isStatus = (line: string) => line.startsWith('S ');
      lines.push(...replies.filter((line) => !isStatus(line)), ...replies.filter(isStatus).sort());
    }
    return lines;
  } finally {
    client.close();
  }
}

/** Makes a test of each transcript, that we and PostgreSQL send the same replies. Returns that check, for more tests. */
export function testEach(transcripts: Record<string, Step[]>) {
  let server: Awaited<ReturnType<typeof startServer>>;
  before(async () => (server = await startServer()));
  after(() => server.close());
  const agrees = async (steps: Step[], parameters: Record<string, string> = {}) => {
    const named = { user: new URL(oracleUrl()).username, ...parameters };
    assert.deepEqual(await play(server.url, steps, named), await play(oracleUrl(), steps, named));
  };
  for (const [name, steps] of Object.entries(transcripts)) test(name, () => agrees(steps));
  return agrees;
}
