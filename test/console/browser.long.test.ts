// The console in Chromium, against the built command.
import { expect, test } from "vitest";
import { DEPLOY } from "../approvals/support.ts";
import { API_KEY, HELD, serving } from "../server/process.ts";
import { useBrowsers } from "../support/browser.ts";
import { project, until } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";
import { LAWS, startConsole, withPolicy } from "./support.ts";

const inBrowser = useBrowsers(["Chromium"]);
const MARKUP = "<img src=x onerror=alert(1)>";

test("an approval given in the browser lets a waiting run finish", async () => {
  const deploy = call("bash", { command: `echo x >> runs; touch deployed # ${MARKUP}\u202e` });
  const it = await withPolicy([
    call("write_file", { path: "notes.txt", content: `${MARKUP}\n` }),
    deploy,
    say("Shipped."),
  ]);
  (await it.run(...LAWS)).exits(5);
  const ui = await startConsole(it);
  await inBrowser(ui.url, async ({ page, textOf, requests, messages }) => {
    await page.getByRole("link", { name: "Approvals 1" }).click();
    await page.locator(".so-far .diff").waitFor();
    expect(await textOf(".question")).toMatch(/person approves a deploy.*deploys.*the task/s);
    expect(await textOf(".arguments pre")).toBe(`echo x >> runs; touch deployed # ${MARKUP}\\u{202e}`);
    expect(await textOf(".so-far .line.added")).toContain(MARKUP);
    expect(await page.locator("img").count()).toBe(0);
    expect(it.exists("runs")).toBe(false);

    await page.getByLabel("Reason").fill("notes read");
    await page.getByRole("button", { name: "Approve" }).click();
    await page.getByRole("link", { name: "Watch it" }).click();
    await page.getByText("Audit: passed").and(page.locator(".standing span")).waitFor();
    expect(await textOf(".answer")).toBe("Shipped.");
    expect(await textOf(".interventions")).toContain("Approved by console: notes read");

    await page.reload();
    await page.locator(".answer").waitFor();
    expect([page.url(), ...requests.slice(1)].join()).not.toContain(ui.token);
    expect(requests.filter((url) => !url.startsWith(ui.base))).toEqual([]);
    expect(messages).toEqual([]);
  });
  expect(it.read("runs")).toBe("x\n");
  await it.replaysClean();
});

test("without the provider's key, a denial is kept and the console shows the command that continues", async () => {
  const it = await withPolicy([DEPLOY, say("I will not.")]);
  const { session_id } = (await it.run(...LAWS, "--model", MODELS.anthropic)).exits(5).last;
  const ui = await startConsole(it, [], { ANTHROPIC_API_KEY: undefined });
  await inBrowser(ui.url, async ({ page, textOf }) => {
    await page.getByRole("link", { name: "the task" }).click();
    await page.getByRole("link", { name: "Review" }).click();
    await page.getByLabel("Reason").fill("not on a Friday");
    await page.getByRole("button", { name: "Deny" }).click();
    expect(await textOf(".answered .command code")).toBe(`lawful resume ${session_id}`);
    expect(await textOf(".answered")).toContain("ANTHROPIC_API_KEY");
    await page.getByText("No call is waiting").waitFor();
  });
  (await it.resume()).exits(0);
  expect([it.exists("runs"), it.results()[0]]).toEqual([false, expect.stringContaining("not on a Friday")]);
});

test("a plain run appears, and is watched, sent a message and cancelled, by keyboard", async () => {
  const it = await project([HELD, call("bash", { command: "sleep 600" })]);
  const ui = await startConsole(it);
  await inBrowser(ui.url, async ({ page, textOf }) => {
    const press = async (name: string) => page.getByRole("button", { name, exact: true }).press("Enter");
    await page.getByText("No runs yet").waitFor();
    const run = it.begin();
    await it.pidIn("pid");
    await page.keyboard.press("/");
    await page.keyboard.type("the tas");
    await page.locator(".matches a").waitFor();
    expect(await textOf(".runs tbody")).toMatch(/Running\s+the task/);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");

    await page.getByRole("link", { name: "Conversation" }).press("Enter");
    await press("Send a message");
    await page.getByLabel("Message").fill("mind the tests");
    await page.keyboard.press("Control+Enter");
    await page.locator(".message", { hasText: "mind the tests" }).waitFor();
    it.write("go", "");
    await page.getByText("sleep 600").first().waitFor();
    expect(it.provider.requests[1].userTexts.join()).toContain("mind the tests");

    await press("Cancel");
    await press("Cancel the run");
    expect((await run.done).exits(130).last.status).toBe("cancelled");
    await page.locator(".standing", { hasText: "Cancelled" }).waitFor();

    ui.child.kill();
    await page.getByText("does not answer").waitFor();
  });
});

test("a server's console takes its API key, and approving takes the approval key", async () => {
  const APPROVAL_KEY = "key-of-the-approver-0123456789";
  const it = await withPolicy([DEPLOY, say("Done."), say("Again.")]);
  Object.assign(it.env, { LAWFUL_APPROVAL_KEY: APPROVAL_KEY });
  const server = await serving(it, "--port", "0", ...LAWS);
  const session = await server.begin();
  await inBrowser(new URL(server.url).origin, async ({ page }) => {
    const enter = async (label: string, key: string, button: string) => {
      await page.getByLabel(label).fill(key);
      await page.getByRole("button", { name: button }).click();
    };
    await enter("Address or key", APPROVAL_KEY, "Open the console");
    await page.getByText("not this console's").waitFor();
    await enter("Address or key", API_KEY, "Open the console");
    await page.getByRole("link", { name: "Approvals" }).click();
    await enter("LAWFUL_APPROVAL_KEY", API_KEY, "Approve");
    await page.getByText("not the server's LAWFUL_APPROVAL_KEY").waitFor();
    expect(it.exists("runs")).toBe(false);
    await enter("LAWFUL_APPROVAL_KEY", APPROVAL_KEY, "Approve");
    await server.reaches(session, "turn.completed");
    expect(await page.evaluate("JSON.stringify([localStorage, sessionStorage])")).not.toContain(APPROVAL_KEY);

    await page.getByRole("link", { name: "Watch it" }).click();
    await page.getByRole("button", { name: "Send a message" }).click();
    await page.getByLabel("Message").fill("once more");
    await page.getByRole("button", { name: "Send", exact: true }).click();
    await until("the server has run it", () => it.provider.requests.length === 3);
  });
  expect(await server.events(session, "approval.decided")).toMatchObject([{ by: "approval key" }]);
});
