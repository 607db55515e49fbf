/**
 * Short names for random ids: w1, w2 and so on, for each piece of work in the order of its first mention. The
 * subagent whose first job is w2 is c2, and the question about w2 is q2.
 */
export class Names {
  readonly #digits: string[] = [];

  shorten(line: string): string {
    return line.replace(
      /(call|job|session|approval)_([0-9a-f]{32})/g,
      (_, prefix: string, digits: string) => {
        if (!this.#digits.includes(digits)) this.#digits.push(digits);
        return `${prefix === "session" ? "c" : prefix === "approval" ? "q" : "w"}${this.#digits.indexOf(digits) + 1}`;
      },
    );
  }

  idOf(name: string): string {
    const digits = this.#digits[Number(/^[wc](\d+)$/.exec(name)?.[1]) - 1];
    if (digits === undefined) throw new Error(`no work or subagent is named "${name}" yet`);
    return `${name.startsWith("c") ? "session" : "job"}_${digits}`;
  }
}
