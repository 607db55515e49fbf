// A count on stderr that rewrites itself, at a terminal only.

const REDRAW_MS = 100;

export class ProgressLine {
  readonly #label: string;
  #shownAt: number | null = null;

  constructor(label: string) {
    this.#label = label;
  }

  readonly show = (done: number, total: number): void => {
    const now = performance.now();
    if (!process.stderr.isTTY || (this.#shownAt !== null && now - this.#shownAt < REDRAW_MS)) return;
    this.#shownAt = now;
    process.stderr.write(`\r${this.#label}: ${done} of ${total}\x1b[K`);
  };

  /** Call it before anything else is printed. */
  clear(): void {
    if (this.#shownAt !== null) process.stderr.write("\r\x1b[K");
    this.#shownAt = null;
  }
}
