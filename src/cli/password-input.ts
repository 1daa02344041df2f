import { createInterface } from 'node:readline';

const MAX_PASSWORD_BYTES = 1024;

/** With no output of its own, readline shows nothing of what is typed. */
async function promptTwice(): Promise<string> {
  const terminal = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  const lines = terminal[Symbol.asyncIterator]();
  const ask = async (prompt: string): Promise<string> => {
    process.stderr.write(prompt);
    const line = await lines.next();
    process.stderr.write('\n');
    if (line.done) throw new Error('no password was given.');
    return line.value;
  };
  try {
    const password = await ask('Password: ');
    if (password !== (await ask('Again: '))) throw new Error('the passwords differ.');
    return password;
  } finally {
    terminal.close();
  }
}

async function readInput(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk as Buffer]);
    if (bytes.length > 2 * MAX_PASSWORD_BYTES) break;
  }
  return new TextDecoder().decode(bytes).replace(/\r?\n$/, '');
}

/** From a prompt, or else from standard input: an argument would show in the process list. */
export async function readNewPassword(): Promise<string> {
  const password = await (process.stdin.isTTY ? promptTwice() : readInput());
  if (password === '' || Buffer.byteLength(password) > MAX_PASSWORD_BYTES)
    throw new Error(`the password must take 1 to ${MAX_PASSWORD_BYTES} bytes.`);
  if (/[\r\n\ufffd]/.test(password) || password.includes('\0'))
    throw new Error('the password must be one line of UTF-8 text.');
  return password;
}
