export class KerberosError extends Error {
  constructor(
    message: string,
    /** Whether no KDC answered, so that a later try may succeed. */
    readonly isPassing = false,
  ) {
    super(message);
  }
}
