/** The first SIGINT or SIGTERM. The handlers stay, as npm repeats the signal that the terminal sends. */
export function interruption(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
}
