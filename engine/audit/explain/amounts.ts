// Numbers in words. The report page's script uses these too, so nothing here may need Node.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

export function grouped(count: number): string {
  return GROUPED.format(count);
}

export function many(count: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

/** Never rounded, since a rule may have turned on the last millisecond. */
export function exactTime(ms: number): string {
  return ms < 1000 ? `${ms} ms` : `${grouped(ms / 1000)} s`;
}

/** Such as 2:05.3, or 1:02:05.3 after an hour. */
export function stopwatch(ms: number, decimals = 1): string {
  const whole = Math.floor(ms / 1000);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (count: number, digits = 2): string => String(count).padStart(digits, "0");
  const fraction = decimals === 0 ? "" : `.${padded(Math.floor(ms % 1000), 3).slice(0, decimals)}`;
  return `${hours > 0 ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}${fraction}`;
}
