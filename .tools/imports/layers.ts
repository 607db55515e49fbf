// Which folder may import which.
import type { Import } from "./read.ts";

const PURE_PACKAGES = /^(zod|ts-pattern|xstate)(\/|$)/;

/** What each folder of engine/ may import there, beside itself. */
const ENGINE_LAYERS: Record<string, readonly string[]> = {
  base: [],
  core: ["base"],
  views: ["base", "core"],
  adapters: ["base", "core"],
  features: ["base", "core", "views", "adapters"],
  session: ["base", "core", "views", "adapters", "features"],
  // Replay reads facts again with the code that read them first.
  audit: ["base", "core", "views", "adapters", "features", "session"],
  apps: ["base", "core", "views", "adapters", "features", "session", "audit"],
  "index.ts": ["base", "core", "views", "adapters", "features", "session", "audit", "apps"],
};

/** The features that others may import. A feature gets any other as an argument. */
const SHARED_FEATURES = ["calls", "files", "budgets"];

/** The one adapter that views use. It is pure, and turns a conversation into the bytes of a request. */
const RENDERER = "engine/adapters/providers/renderer.ts";

function engineViolation({ from, target, isEager }: Import): string | null {
  const [, layer = "", feature] = from.split("/");
  const [targetTop, targetLayer = "", targetFeature = ""] = target.split("/");
  const allowed = ENGINE_LAYERS[layer];
  if (allowed === undefined) return `engine/ holds only ${Object.keys(ENGINE_LAYERS).join(", ")}`;

  if (targetTop === "model" || target === "package.json") return null;
  if (targetTop === "laws" || targetTop === "proofs") {
    if (layer === "audit") return null;
    if (!from.startsWith("engine/apps/cli/")) return "only audit/ and apps/cli/ import laws/ and proofs/";
    return isEager ? "apps/cli/ loads laws/ and proofs/ on demand" : null;
  }
  if (targetTop !== "engine") return "engine/ imports only itself and model/";
  if (layer === "views" && target === RENDERER) return null;
  if (targetLayer !== layer)
    return allowed.includes(targetLayer)
      ? null
      : `${layer}/ imports only ${[...allowed, "model"].join(", ")}`;
  if (layer !== "features" || targetFeature === feature || SHARED_FEATURES.includes(targetFeature))
    return null;
  return `a feature imports only ${SHARED_FEATURES.join(", ")}; pass it any other as an argument`;
}

/** The rule that the import breaks, or null. */
export function layerViolation(found: Import): string | null {
  const { from, target, isPackage } = found;
  const [top, targetTop] = [from, target].map((file) => file.split("/")[0]);
  if (top === "model" || top === "laws") {
    const isAllowed = isPackage ? PURE_PACKAGES.test(target) : targetTop === "model" || targetTop === top;
    return isAllowed ? null : `${top}/ imports only itself, model/, zod, ts-pattern and xstate`;
  }
  if (isPackage) return null;
  if (top === "docs") return targetTop === "docs" ? null : "examples import only the public API";
  if (top === "proofs")
    return /^(proofs|laws|model)\//.test(target) ? null : "proofs/ imports only laws/ and model/";
  return engineViolation(found);
}
