// `ui`: opens the console, until it is told to stop.
import { fstatSync } from "node:fs";
import { openConsole } from "../console/open.ts";
import { firstSignal, logUncaughtErrors, warn } from "./daemon-process.ts";
import { print, printJson, printStderr } from "./output.ts";
import type { UiFlags } from "./serve-flags.ts";

export async function uiCommand({ port, host, allowHost, json }: UiFlags): Promise<number> {
  const signalled = firstSignal();
  const { url, close } = await openConsole({ port, host, allowHosts: allowHost, warn });
  logUncaughtErrors();
  if (json) printJson({ type: "listening", url });
  else {
    print(url);
    printStderr("Open this in a browser, and keep it to yourself: it can approve calls. Ctrl-C stops it.");
  }
  if (fstatSync(1).isFile())
    warn("the token went to a file, which a session's commands may be able to read; delete that file");
  if (!/^(127\.|\[::1\])/.test(new URL(url).hostname))
    warn("other machines can reach the console, and nothing is encrypted; prefer an ssh tunnel to --host");
  await signalled;
  await close();
  return 0;
}
