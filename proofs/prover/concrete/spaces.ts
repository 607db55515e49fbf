// The values of a domain, numbered, so that they can be tried one by one without the solver.
import { type Domain, fittedString } from "../domain.ts";
import { nearestToZero, type Range } from "../smt/terms.ts";

interface Space {
  size: number;
  /** Whether it has every value of its domain. */
  whole: boolean;
  at(index: number): unknown;
}

function listed(values: readonly unknown[], whole: boolean): Space {
  return { size: values.length, whole, at: (index) => values[index] };
}

function integers(range: Range, width: number, make: (value: bigint) => unknown): Space {
  const { min, max } = range;
  if (min !== null && max !== null && max - min < width) {
    return {
      size: Math.max(0, Number(max - min) + 1),
      whole: true,
      at: (index) => make(min + BigInt(index)),
    };
  }
  const centre = nearestToZero(range);
  const near = [0n, 1n, -1n, 2n, -2n, 3n, -3n, 4n, -4n, 5n].map((step) => centre + step);
  const inRange = near.filter((value) => (min ?? value) <= value && value <= (max ?? value));
  // From a width of four, the largest value takes the last place.
  const chosen = width < 4 || max === null ? inRange.slice(0, width) : [...inRange.slice(0, width - 1), max];
  return listed([...new Set(chosen)].map(make), false);
}

function sum(spaces: Space[]): Space {
  return {
    size: spaces.reduce((size, space) => size + space.size, 0),
    whole: spaces.every((space) => space.whole),
    at(index) {
      let rest = index;
      for (const space of spaces) {
        if (rest < space.size) return space.at(rest);
        rest -= space.size;
      }
      return undefined;
    },
  };
}

function product(spaces: Space[], make: (parts: unknown[]) => unknown = (parts) => parts): Space {
  return {
    size: spaces.reduce((size, space) => size * space.size, 1),
    whole: spaces.every((space) => space.whole),
    at(index) {
      let rest = index;
      const parts = spaces.map((space) => {
        const part = space.at(rest % space.size);
        rest = Math.floor(rest / space.size);
        return part;
      });
      return make(parts);
    },
  };
}

const LEFT_OUT = Symbol("left out");

function hasZero({ min, max }: Range): boolean {
  return (min ?? 0n) <= 0n && 0n <= (max ?? 0n);
}

/** Each integer takes at most `width` values, and each list about as many lengths. */
function spaceOf(domain: Domain, width: number, minusZero = false): Space {
  const spaceOfPart = (part: Domain): Space => spaceOf(part, width, minusZero);
  switch (domain.kind) {
    case "literal":
      return listed([domain.value], true);
    case "integer":
      return sum([
        integers(domain.range, width, Number),
        listed(minusZero && hasZero(domain.range) ? [-0] : [], true),
      ]);
    case "bigint":
      return integers(domain.range, width, BigInt);
    case "float":
      return listed([0, 1, 0.1, -1, domain.min, domain.max].slice(0, width), false);
    case "string":
      return listed(
        [...new Set(["", "a", "b"].map((text) => fittedString(domain, text)))].slice(0, width),
        false,
      );
    case "union":
      return sum(domain.options.map(spaceOfPart));
    case "tuple":
      return product(domain.items.map(spaceOfPart));
    case "object": {
      const keys = Object.keys(domain.fields);
      const fields = Object.entries(domain.fields).map(([key, field]) =>
        sum([listed(domain.optional.includes(key) ? [LEFT_OUT] : [], true), spaceOfPart(field)]),
      );
      const entriesOf = (parts: unknown[]): unknown[][] => parts.map((part, index) => [keys[index], part]);
      const objects = product(fields, (parts) =>
        Object.fromEntries(entriesOf(parts).filter(([, part]) => part !== LEFT_OUT)),
      );
      return { ...objects, whole: objects.whole && !domain.allowsMore };
    }
    case "list": {
      const longest = Math.min(domain.max, domain.min + Math.min(width - 1, width > 6 ? 20 : 3));
      const item = spaceOfPart(domain.item);
      const lengths = Array.from({ length: longest - domain.min + 1 }, (_, extra) => domain.min + extra);
      const lists = sum(lengths.map((length) => product(Array.from({ length }, () => item))));
      return { ...lists, whole: lists.whole && longest === domain.max };
    }
  }
}

/** The widest small space of at most `budget` values. */
export function smallSpaceOf(domain: Domain, budget: number): Space {
  for (const width of [6, 5, 4, 3, 2]) {
    const space = spaceOf(domain, width);
    if (space.size <= budget) return space;
  }
  const narrowest = spaceOf(domain, 1);
  return narrowest.size <= budget ? narrowest : { ...narrowest, size: budget, whole: false };
}

/** Every value, or null if there are more than `budget`. z.int() allows -0, which code can tell from 0. */
export function wholeSpaceOf(domain: Domain, budget: number, minusZero = true): Space | null {
  const space = spaceOf(domain, budget, minusZero);
  return space.whole && space.size <= budget ? space : null;
}

export function valuesOf(space: Space): unknown[] {
  return Array.from({ length: space.size }, (_, index) => space.at(index));
}
