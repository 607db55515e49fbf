// Stores a directory's baseline in the home while a session may change that directory, so that it survives a
// crash. Sessions in one directory share it. Otherwise one could mistake a file that another planted for the
// user's own.
import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { lockOwnerStatus, ownProcessName } from "../../adapters/process/lock-owner.ts";
import { badInput, codeOf, messageOf } from "../../base/errors.ts";
import { makePrivateFolder } from "../../base/home.ts";
import { Baseline, realPathBytes } from "./baseline.ts";
import { RestoredPath } from "./restorer.ts";

const HOLDER = "held-by-";

export class BaselineStore {
  readonly #folder: string;
  readonly #holder = `${HOLDER}${ownProcessName()}-${randomBytes(6).toString("hex")}`;

  constructor(home: string, cwd: string) {
    const key = createHash("sha256").update(realPathBytes(cwd)).digest("hex").slice(0, 32);
    this.#folder = path.join(home, "protected", key);
  }

  #read<Value>(name: string, schema: z.ZodType<Value>): Value | undefined {
    const file = path.join(this.#folder, name);
    try {
      return fs.existsSync(file) ? schema.parse(JSON.parse(fs.readFileSync(file, "utf8"))) : undefined;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      const cause = messageOf(error).slice(0, 100);
      throw badInput(
        `cannot read ${file} (${cause}); check the project's git hooks and settings, then delete it`,
      );
    }
  }

  #write(name: string, value: unknown): void {
    makePrivateFolder(this.#folder);
    const staged = path.join(this.#folder, `${this.#holder.slice(HOLDER.length)}.tmp`);
    fs.writeFileSync(staged, JSON.stringify(value), { mode: 0o600, flush: true });
    fs.renameSync(staged, path.join(this.#folder, name));
  }

  load(): Baseline | undefined {
    return this.#read("baseline.json", Baseline);
  }

  save(baseline: Baseline): void {
    this.#write("baseline.json", baseline);
  }

  hold(): void {
    makePrivateFolder(this.#folder);
    fs.writeFileSync(path.join(this.#folder, this.#holder), "", { mode: 0o600 });
  }

  /** The last session to leave removes the baseline, since any later change is the user's. */
  release(): void {
    const remove = (name: string): void => fs.rmSync(path.join(this.#folder, name), { force: true });
    remove(this.#holder);
    const names = fs.existsSync(this.#folder) ? fs.readdirSync(this.#folder) : [];
    const holders = names.filter((name) => name.startsWith(HOLDER));
    if (holders.some((name) => lockOwnerStatus(name.split("-")[2] ?? "") === "alive")) return;
    for (const name of ["baseline.json", ...holders]) remove(name);
    try {
      fs.rmdirSync(this.#folder);
    } catch {
      // The folder still holds a report, or another session has just started to use it.
    }
  }

  /** Saves what was restored while no journal could record it. */
  saveReport(restored: readonly RestoredPath[]): void {
    if (restored.length > 0) this.#write("report.json", [...this.takeReport(), ...restored]);
  }

  takeReport(): RestoredPath[] {
    const restored = this.#read("report.json", z.array(RestoredPath));
    if (restored !== undefined) fs.rmSync(path.join(this.#folder, "report.json"), { force: true });
    return restored ?? [];
  }
}
