// The switch that turns one mutant of the bundle on, and notes which places of the source run.

/** No step of a world comes near running one place so often, so a mutant that does is in an endless loop. */
const MOST_RUNS = 100_000;

export const NO_MUTANT = -1;

export class Switch {
  active = NO_MUTANT;
  /** Since the last `restart`: twice the number of each place that ran, plus one if its value was truthy. */
  outcomes: number[] = [];
  readonly #notedIn: Int32Array;
  #round = 1;
  #runs = 0;

  constructor(places: number) {
    this.#notedIn = new Int32Array(2 * places);
  }

  restart(): void {
    this.outcomes = [];
    this.#round += 1;
    this.#runs = 0;
  }

  /** Called with the value of each place that is not mutated. */
  note<Value>(place: number, value: Value): Value {
    const outcome = 2 * place + (value ? 1 : 0);
    if (this.#notedIn[outcome] !== this.#round) {
      this.#notedIn[outcome] = this.#round;
      this.outcomes.push(outcome);
    }
    return value;
  }

  /** Called each time that the active mutant runs. */
  count(): void {
    this.#runs += 1;
    if (this.#runs > MOST_RUNS) throw new Error("it never returns");
  }

  with<Result>(mutant: number, work: () => Result): Result {
    const earlier = this.active;
    this.active = mutant;
    try {
      return work();
    } finally {
      this.active = earlier;
    }
  }
}
