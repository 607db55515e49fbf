// The built `lawful ui` on a scratch project.
import { expect } from "vitest";
import { POLICY_FILE } from "../approvals/support.ts";
import { project, until } from "../support/project.ts";
import type { Script } from "../support/strict-provider.ts";

export const LAWS = ["--laws", "../house.ts"];

export type Scratch = Awaited<ReturnType<typeof project>>;

export const withPolicy = (script: Script) => project(script, { "../house.ts": POLICY_FILE });

export async function startConsole(scratch: Scratch, flags: string[] = [], env: NodeJS.ProcessEnv = {}) {
  const { child, seen, done } = scratch.start(["ui", "--json", ...flags], env);
  await until("the console listens", () => {
    expect(child.exitCode, seen.stderr).toBeNull();
    return seen.stdout.includes("\n");
  });
  const { url } = seen.lines[0];
  const [base, token] = url.split("#token=");

  /** With a body, it posts. */
  async function api(route: string, body?: object) {
    const response = await fetch(`${base}api/v1${route}`, {
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    return { status: response.status, body: await response.json() };
  }
  const runs = async (query = "") => (await api(`/console/runs?${query}`)).body;
  const reaches = (status: string) =>
    until(`the run is ${status}`, async () => (await runs()).runs[0]?.status === status);
  return { child, seen, done, url, base, token, api, runs, reaches };
}
