// `mcp login` and `mcp logout`.
import { spawn } from "node:child_process";
import { resolveHome } from "../../base/home.ts";
import { mcpLogin, mcpLogout } from "../../features/mcp/oauth/login.ts";
import { print, printJson, printStderr } from "./output.ts";
import { type RunFlags, settingsOf } from "./run.ts";

export interface LoginFlags extends Pick<RunFlags, "set" | "mcpConfig" | "json"> {
  scope?: string;
  browser?: boolean;
}

/** If there is no browser, the user still has the printed address. */
function openInBrowser(url: string): void {
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

function place() {
  return { home: resolveHome(undefined, process.env), env: process.env };
}

export async function loginCommand(server: string, flags: LoginFlags): Promise<number> {
  const onUrl = (url: string): void => {
    if (flags.json) printJson({ type: "mcp_login_url", server, url });
    else printStderr(`To sign in to ${server}, open this in a browser on this machine:\n${url}`);
    if (flags.browser && !flags.json && process.stderr.isTTY) openInBrowser(url);
  };
  await mcpLogin(server, { onUrl, scope: flags.scope, settings: settingsOf(flags) }, place());
  if (flags.json) printJson({ type: "mcp_login", server });
  else print(`Signed in to ${server}.`);
  return 0;
}

export async function logoutCommand(server: string, flags: LoginFlags): Promise<number> {
  const removed = await mcpLogout(server, { settings: settingsOf(flags) }, place());
  if (flags.json) printJson({ type: "mcp_logout", server, removed });
  else print(removed ? `Removed the tokens of ${server}.` : `Nobody was signed in to ${server}.`);
  return 0;
}
