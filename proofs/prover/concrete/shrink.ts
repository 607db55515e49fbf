// Makes a counterexample smaller while it still is one, by running it. This finds a local minimum.
const MAX_TRIES = 20_000;
/** Integers up to this size are simple enough to read. */
const SMALL = 4n;
/** Steps up to this size are all tried, for a failure that depends on a remainder. */
const SHORT_STEPS = 16n;

type Path = (string | number)[];

function isContainer(value: unknown): value is Record<string | number, unknown> {
  return typeof value === "object" && value !== null;
}

function pathsIn(value: unknown, path: Path = []): Path[] {
  if (!isContainer(value)) return [path];
  const keys = Array.isArray(value) ? [...value.keys()] : Object.keys(value);
  return [path, ...keys.flatMap((key) => pathsIn(value[key], [...path, key]))];
}

function partAt(value: unknown, path: Path): unknown {
  return path.reduce((part, key) => (isContainer(part) ? part[key] : undefined), value);
}

function replaced(value: unknown, [key, ...rest]: Path, part: unknown): unknown {
  if (key === undefined || !isContainer(value)) return part;
  const inner = replaced(value[key], rest, part);
  return Array.isArray(value) ? value.with(Number(key), inner) : { ...value, [key]: inner };
}

/** An integer's distance from zero. Zero for anything else. */
function magnitudeOf(value: unknown): bigint {
  const integer = typeof value === "bigint" || Number.isSafeInteger(value) ? BigInt(value as number) : 0n;
  return integer < 0n ? -integer : integer;
}

function nearerZero(value: unknown, step: bigint): unknown {
  const integer = BigInt(value as number);
  const moved = integer < 0n ? integer + step : integer - step;
  return typeof value === "bigint" ? moved : Number(moved);
}

/** The items without one run of them, longest runs first. */
function* shortened<Item>(items: Item[]): Generator<Item[]> {
  for (let run = items.length; run > 0; run >>= 1)
    for (let start = 0; start < items.length; start += run) yield items.toSpliced(start, run);
}

/** Simpler values for anything but an integer. */
function* simpler(value: unknown): Generator<unknown> {
  if (value === true) yield false;
  else if (Array.isArray(value)) yield* shortened(value);
  else if (typeof value === "number" && !Number.isSafeInteger(value))
    yield* [0, 1, Math.trunc(value) % 2 ** 53];
  else if (typeof value === "string") {
    const characters = [...value];
    for (const fewer of shortened(characters)) yield fewer.join("");
    for (const [index, character] of characters.entries())
      if (character !== "a") yield characters.with(index, "a").join("");
  }
}

class Shrinker {
  smallest: unknown;
  readonly #stillFails: (candidate: unknown) => boolean;
  #tries = 0;

  constructor(value: unknown, stillFails: (candidate: unknown) => boolean) {
    this.smallest = value;
    this.#stillFails = stillFails;
  }

  #accepts(candidate: unknown): boolean {
    if (this.#tries++ >= MAX_TRIES || !this.#stillFails(candidate)) return false;
    this.smallest = candidate;
    return true;
  }

  #simplify(path: Path): boolean {
    for (const part of simpler(partAt(this.smallest, path)))
      if (this.#accepts(replaced(this.smallest, path, part))) return true;
    return false;
  }

  /** Moves these integers towards zero by the same amount, so that their differences stay. */
  #lower(paths: Path[]): void {
    const magnitudes = (): bigint[] => paths.map((path) => magnitudeOf(partAt(this.smallest, path)));
    const room = (): bigint => magnitudes().sort((a, b) => Number(a - b))[0] ?? 0n;
    const moves = (step: bigint): boolean =>
      step > 0n &&
      step <= room() &&
      this.#accepts(
        paths.reduce(
          (value, path) => replaced(value, path, nearerZero(partAt(value, path), step)),
          this.smallest,
        ),
      );
    for (let target = 0n; target <= SMALL; target++) if (moves(room() - target)) return;
    for (let step = room() / 2n; step > SHORT_STEPS; step /= 2n) moves(step);
    for (let step = SHORT_STEPS; step > 0n; step--) moves(step);
  }

  /** Whether it got smaller. */
  pass(): boolean {
    const before = this.smallest;
    for (const path of pathsIn(this.smallest)) while (this.#simplify(path));
    const large = largeIntegersIn(this.smallest);
    if (large.length > 1) this.#lower(large);
    for (const path of pathsIn(this.smallest)) this.#lower([path]);
    const left = largeIntegersIn(this.smallest);
    for (const [index, one] of left.entries())
      for (const other of this.#tries < MAX_TRIES ? left.slice(index + 1) : []) this.#lower([one, other]);
    return !Object.is(this.smallest, before);
  }
}

function largeIntegersIn(value: unknown): Path[] {
  return pathsIn(value).filter((path) => magnitudeOf(partAt(value, path)) > SMALL);
}

/** Whether it is worth asking the solver for a smaller counterexample. */
export function hasLargeInteger(value: unknown): boolean {
  return largeIntegersIn(value).length > 0;
}

export function shrunk<Value>(value: Value, stillFails: (candidate: Value) => boolean): Value {
  const shrinker = new Shrinker(value, (candidate) => stillFails(candidate as Value));
  while (shrinker.pass());
  return shrinker.smallest as Value;
}
