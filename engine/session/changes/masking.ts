// Masks secrets in the contents and the names of files, for whatever leaves the home: an export or a report.

import { encodeListing, type Listing } from "../../adapters/checkpoints/tree.ts";
import { toRawPath, toText } from "../../adapters/disk/snapshot.ts";
import { addProviderSecrets, unsealProviders } from "../../adapters/providers/secrets.ts";
import { decodeText } from "../../base/decode.ts";
import { holdsLogins } from "../../base/secrets/env-files.ts";
import type { Masker } from "../../base/secrets/masker.ts";
import { Secrets } from "../../base/secrets/secrets.ts";
import { readVault } from "../../base/secrets/vault.ts";
import type { Settings } from "../../base/settings/schema.ts";
import { maskLogins } from "../../features/mcp/oauth/store.ts";
import type { ChangeHistory } from "./history.ts";
import { changesOf, isAvailable, type Objects } from "./objects.ts";

export interface SecretSources {
  home: string;
  env: NodeJS.ProcessEnv;
}

export function settingsIn({ sessions }: ChangeHistory): Partial<Settings>[] {
  return sessions.flatMap(({ setups }) =>
    setups.map(({ settings }) => JSON.parse(settings) as Partial<Settings>),
  );
}

/** Those that the session would know today, and those in every version of a .env file that it has seen change. */
export function secretsOf(objects: Objects, history: ChangeHistory, { home, env }: SecretSources): Secrets {
  const secrets = new Secrets(env, history.root.setups[0]?.cwd);
  maskLogins(secrets, home);
  for (const { id, setups } of history.sessions) {
    const vault = readVault(home, id);
    for (const value of vault.values()) secrets.masker.add(value);
    for (const { cwd, model, settings } of setups) {
      const { providers = {} } = JSON.parse(settings) as Partial<Settings>;
      addProviderSecrets(secrets, unsealProviders(providers, vault), [model], env);
      secrets.watch(cwd);
    }
  }
  for (const step of history.steps.filter((each) => isAvailable(objects, each))) {
    for (const { path, before, after } of changesOf(objects, step)) {
      const name = toText(path.slice(path.lastIndexOf("/") + 1));
      for (const side of holdsLogins(name) ? [before, after] : [])
        if (side?.kind === "file" && objects.has(side.hash)) secrets.addFile(name, objects.read(side.hash));
    }
  }
  return secrets;
}

export interface MaskedObjects extends Objects {
  /** A listing's bytes, with its names masked. */
  readListing(hash: string): Buffer;
}

/** Finds the session's secrets, and gives a function that masks them in its objects. */
export function masksFor(
  objects: Objects,
  history: ChangeHistory,
  sources: SecretSources,
): (objects: Objects) => MaskedObjects {
  const { masker } = secretsOf(objects, history, sources);
  const maskedNames: string[] = [];
  return (open) => maskedObjects(open, masker, maskedNames);
}

function maskedObjects(objects: Objects, masker: Masker, maskedNames: string[]): MaskedObjects {
  const maskBytes = (bytes: Buffer): Buffer => {
    const stream = masker.stream();
    return Buffer.concat([Buffer.from(stream.pass(bytes)), stream.rest()]);
  };
  const mask = (bytes: Buffer): Buffer => {
    const isUtf16 = bytes.length >= 2 && [0xfeff, 0xfffe].includes(bytes.readUInt16BE());
    const text = isUtf16 ? decodeText(bytes) : "";
    const masked = masker.mask(text);
    return maskBytes(masked === text ? bytes : Buffer.from(`\ufeff${masked}`, "utf16le"));
  };
  const listing = (hash: string): Listing => {
    const own = objects.listing(hash);
    if (masker.found(toText([...own.keys()].join("/"))).length === 0) return own;
    // Two names can get the same mask, so each is numbered, the same in every listing.
    const masked = (name: string): string => {
      const bytes = maskBytes(toRawPath(name)).toString("latin1");
      if (bytes === name) return name;
      if (!maskedNames.includes(name)) maskedNames.push(name);
      return `${bytes} ${maskedNames.indexOf(name) + 1}`;
    };
    return new Map([...own].map(([name, entry]) => [masked(name), entry]));
  };
  return {
    has: (hash) => objects.has(hash),
    read: (hash) => mask(objects.read(hash)),
    listing,
    readListing: (hash) => encodeListing(listing(hash)),
    isMasked(hash) {
      if (!objects.has(hash)) return false;
      const bytes = objects.read(hash);
      return objects.isMasked(hash) || !mask(bytes).equals(bytes);
    },
  };
}
