/** Hides the user and password of any URL, however badly they are escaped. */
export function withoutCredentials(text: string): string {
  return text.replaceAll(/(:\/\/).*@/g, '$1***@');
}

/** Progress and problems go to standard error. Standard output is for what the user is to copy. */
export function log(message: string): void {
  console.error(withoutCredentials(message));
}

export function psqlLine(host: string, port: number): string {
  return `psql -h ${host} -p ${port}`;
}

function listeningAdvice({ code, syscall }: NodeJS.ErrnoException, host: string, port: number): string | undefined {
  if (code === 'EADDRINUSE')
    return `port ${port} on ${host} is in use. Stop what listens there, or choose another port, as in --port ${port === 5433 ? 5434 : 5433}.`;
  if (code === 'EACCES' && syscall === 'listen')
    return `this user may not listen on port ${port}. Choose a --port above 1023.`;
  if (code === 'EADDRNOTAVAIL' || syscall === 'getaddrinfo')
    return `${host} is not an address of this machine. Leave --host out to listen on 127.0.0.1.`;
  return undefined;
}

/** Adds what to do next to an error from listening. Other errors pass unchanged. */
export function explainListening(error: unknown, host: string, port: number): unknown {
  const advice = error instanceof Error && listeningAdvice(error, host, port);
  return advice ? new Error(advice) : error;
}
