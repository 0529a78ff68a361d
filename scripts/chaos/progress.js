/** Prints a line with the minutes and seconds since the start. */
export function progress(line) {
  const seconds = Math.round(process.uptime());
  console.error(`${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')} ${line}`);
}
