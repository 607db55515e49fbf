// Ways to make a sound value malformed, chosen without asking its schema.

interface Damaged {
  how: string;
  value: unknown;
}

function atTheTop(value: unknown): Damaged[] {
  const as = (how: string, damaged: unknown): Damaged => ({ how, value: damaged });
  // No field takes lists three deep, so this is the wrong type everywhere.
  const mistyped = as("a wrong type", [[[]]]);
  if (typeof value === "number") {
    return [
      mistyped,
      as("a fraction", 0.5),
      as("an unsafe integer", 2 ** 53),
      as("a quoted number", `${value}`),
    ];
  }
  if (typeof value === "string" && /[0-9a-f]{32}$/.test(value)) {
    return [mistyped, as("a short id or hash", value.slice(0, -1))];
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [mistyped];

  const fields: Record<string, unknown> = { ...value };
  const tags = ["type", "kind", "rule", "now", "data", "next", "$text"].filter((key) => key in fields);
  return [
    mistyped,
    // A map of counts takes any key, and no field takes a fraction.
    as("an unknown field", { ...fields, stranger: 0.5 }),
    ...tags.map((key) => as("a missing field", { ...fields, [key]: undefined })),
    ...tags.map((key) => as("an unknown name", { ...fields, [key]: "stranger" })),
  ];
}

/** Every copy of `value` that has one thing wrong with it, at any depth. */
export function damagedCopies(value: unknown): Damaged[] {
  if (typeof value !== "object" || value === null) return atTheTop(value);
  const inside = Object.entries(value).flatMap(([key, part]) =>
    damagedCopies(part).map(({ how, value: damaged }) => ({
      how,
      value: Array.isArray(value) ? value.with(Number(key), damaged) : { ...value, [key]: damaged },
    })),
  );
  return [...atTheTop(value), ...inside];
}
