function listeningAdvice(
  { code, syscall }: NodeJS.ErrnoException,
  host: string,
  port: number,
  prefix: string,
): string | undefined {
  // npm keeps flags for itself unless they follow two dashes.
  const command = process.env.npm_lifecycle_event === 'start' ? 'npm start -- ' : '';
  if (code === 'EADDRINUSE')
    return `port ${port} on ${host} is in use. Stop what listens there, or choose another port, as in ${command}${prefix}port ${(port % 65_535) + 1}.`;
  if (code === 'EACCES' && syscall === 'listen')
    return `this user may not listen on port ${port}. Choose a ${prefix}port above 1023.`;
  if (code === 'EADDRNOTAVAIL' || syscall === 'getaddrinfo')
    return `${host} is not an address of this machine. Leave ${prefix}host out to listen on 127.0.0.1.`;
  return undefined;
}

/** Adds what to do next to an error from listening. Other errors pass unchanged. The flags' names start with `prefix`. */
export function explainListening(error: unknown, host: string, port: number, prefix = '--'): unknown {
  const advice = error instanceof Error && listeningAdvice(error, host, port, prefix);
  return advice ? new Error(advice) : error;
}
