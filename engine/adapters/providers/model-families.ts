// Finds the listed model that is closest to an unlisted one. A family is a name without its version.

const VENDORS: Readonly<Record<string, string>> = {
  claude: "anthropic",
  gpt: "openai",
  gemini: "google",
  grok: "x-ai",
};

/** Dates and release channels, which say nothing of a model's size. */
const RELEASE_SUFFIX = /[-@](\d{4}-\d\d-\d\d|\d{4,8}|latest|preview)(?=-|$)/g;
const VERSION = /-(\d{1,2})(?:[-.](\d{1,2}))?(?=-|$)/;

function parse(name: string): { family: string; version: number } | null {
  const plain = name.replace(RELEASE_SUFFIX, "");
  const [text, major, minor = "0"] = VERSION.exec(plain) ?? [];
  if (text === undefined) return null;
  return { family: plain.replace(VERSION, ""), version: Number(major) * 100 + Number(minor) };
}

/** Without what OpenRouter and Bedrock put around the vendor's own name for the model. */
export function bareName(name: string): string {
  return name.replace(/^.*\//, "").replace(/^(?:[\w-]+\.)?anthropic\.(.+?)(?:-v\d+(?::\w+)*)?$/, "$1");
}

/** The price list's id for this model's vendor. */
export function vendorOf(name: string): string | undefined {
  const bare = bareName(name);
  return Object.entries(VENDORS).find(([brand]) => bare.startsWith(`${brand}-`))?.[1];
}

/** The newest of its family that is no newer than it. For a new family, the vendor's newest model. */
export function closestInFamily<Listed extends { id: string }>(
  name: string,
  listed: readonly Listed[],
): Listed | undefined {
  const wanted = parse(name);
  if (wanted === null) return undefined;
  const newestFirst = listed
    .flatMap((model) => {
      const parsed = parse(model.id);
      return parsed === null || vendorOf(model.id) !== vendorOf(name) ? [] : [{ model, ...parsed }];
    })
    .sort((one, other) => other.version - one.version);
  const earlier = newestFirst.filter(({ version }) => version <= wanted.version);
  const closest = earlier.find(({ family }) => family === wanted.family);
  return (closest ?? (earlier.length === newestFirst.length ? earlier[0] : undefined))?.model;
}
