/** Short names for random ids: w1, w2 and so on, for each piece of work in the order of its first mention. */
export class Names {
  readonly #digits: string[] = [];

  shorten(line: string): string {
    return line.replace(/(?:call|job)_([0-9a-f]{32})/g, (_, digits: string) => {
      if (!this.#digits.includes(digits)) this.#digits.push(digits);
      return `w${this.#digits.indexOf(digits) + 1}`;
    });
  }

  idOf(name: string): string {
    const digits = this.#digits[Number(/^w(\d+)$/.exec(name)?.[1]) - 1];
    if (digits === undefined) throw new Error(`no work is named "${name}" yet`);
    return `job_${digits}`;
  }
}
