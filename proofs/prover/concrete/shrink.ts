// Makes a counterexample smaller while it still is one.
const MAX_TRIES = 5000;

function* smallerIntegers(value: bigint): Generator<bigint> {
  for (let step = value; step !== 0n; step /= 2n) yield value - step;
}

function* smaller(value: unknown): Generator<unknown> {
  if (typeof value === "bigint") yield* smallerIntegers(value);
  else if (Number.isSafeInteger(value))
    for (const each of smallerIntegers(BigInt(value as number))) yield Number(each);
  else if (Array.isArray(value)) {
    for (const index of value.keys()) yield value.toSpliced(index, 1);
    for (const [index, item] of value.entries())
      for (const each of smaller(item)) yield value.with(index, each);
  } else if (typeof value === "object" && value !== null) {
    for (const [key, field] of Object.entries(value))
      for (const each of smaller(field)) yield { ...value, [key]: each };
  }
}

export function shrunk<Value>(value: Value, stillFails: (candidate: Value) => boolean): Value {
  let smallest = value;
  let candidates = smaller(smallest);
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const next = candidates.next();
    if (next.done) break;
    if (!stillFails(next.value as Value)) continue;
    smallest = next.value as Value;
    candidates = smaller(smallest);
  }
  return smallest;
}
