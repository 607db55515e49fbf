// The commands and their flags. Each loads its code only when it runs, and resolves to its exit code.

import { Command, Option } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { checkUrl } from "../../adapters/postgres/url.ts";
import { badInput } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { addApprovalCommands } from "./approval-commands.ts";
import type { SetFlags, TopUpFlags } from "./budget.ts";
import { addChangeCommands } from "./change-commands.ts";
import type { DoctorFlags } from "./doctor.ts";
import { type FilterFlags, withFilterFlags } from "./filter-flags.ts";
import type { InstallFlags } from "./kernel.ts";
import type { LawsFlags } from "./laws.ts";
import { addMcpCommands } from "./mcp-commands.ts";
import { addMemoryCommands } from "./memory-commands.ts";
import type { PruneFlags } from "./prune.ts";
import { type ReceiptFlags, withReceiptFlags } from "./receipt-flags.ts";
import type { ReplayFlags } from "./replay.ts";
import { addRerunCommand } from "./rerun-command.ts";
import type { RewindFlags } from "./rewind.ts";
import { type RunFlags, resumeCommand, runTaskCommand } from "./run.ts";
import type { SearchFlags } from "./search.ts";
import {
  type ServeFlags,
  type UiFlags,
  type WorkerFlags,
  withLawsFlag,
  withServeFlags,
  withSystemPromptFlag,
  withUiFlags,
  withWorkerFlags,
} from "./serve-flags.ts";
import type { JsonFlag } from "./sessions.ts";
import type { ExportFlags } from "./transfer.ts";

const SESSION = "an id, a unique start of one, or a name";
const AMOUNT = "dollars, or usd:N, tokens:N or credits:N";

function repeatable(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value, earlier: string[] = []) => [...earlier, value]);
}

function insteadOfAudit(flags: string, description: string): Option {
  return new Option(flags, description).conflicts(["head", "set", "laws", "html"]);
}

function withLayerFlags(command: Command): Command {
  return command
    .addOption(repeatable("--set <key=value>", "a setting, as JSON or a bare string; can be repeated"))
    .addOption(
      repeatable("--mcp-config <file>", "MCP servers, as Claude Code and Cursor list them; can be repeated"),
    );
}

function withSettingFlags(command: Command): Command {
  return withLayerFlags(
    command.option(
      "--model <model>",
      "PROVIDER/NAME, such as anthropic/NAME, openai/NAME, ollama/NAME or compat/NAME; or script/FILE",
    ),
  );
}

function withSessionFlags(command: Command): Command {
  return withSystemPromptFlag(withLawsFlag(withSettingFlags(command)))
    .addOption(repeatable("--budget-limit <amount>", `stop once this is spent: ${AMOUNT}; can be repeated`))
    .addOption(repeatable("--budget-soft-limit <amount>", "pause once this is spent; can be repeated"))
    .option("--verify <command>", 'the project\'s tests, run before and after the work; or "auto"')
    .option("--output-schema <file>", "a JSON Schema that the answer must meet");
}

function withRunFlags(command: Command): Command {
  return withSessionFlags(command).addOption(
    repeatable("--image <file>", "a PNG, JPEG, GIF or WebP to send with the prompt; can be repeated"),
  );
}

function pathOf(command: Command): string {
  return command.parent === null ? command.name() : `${pathOf(command.parent)} ${command.name()}`;
}

function refuseUsage(command: Command, message: string): never {
  const withoutPassword = message.replace(/(postgres(ql)?:\/\/)\S*@/g, "$1");
  const cause = oneLine(withoutPassword.replace(/^error: /, "")).replace(/\.$/, "");
  if (/^unknown option '.* .*'/.test(cause))
    throw badInput(`${cause}; put -- before a prompt that starts with a dash`);
  throw badInput(`${cause}; see "${pathOf(command)} --help"`);
}

function subcommand(parent: Command, name: string, description: string): Command {
  const added = parent.command(name).description(description);
  return added.configureOutput({ outputError: (message) => refuseUsage(added, message) });
}

function printingCommand(parent: Command, name: string, description: string): Command {
  return subcommand(parent, name, description).option("--json", "print JSON Lines");
}

/** The flag sets the variable, so that the URL is withheld from commands and masked like a key. */
function storeCommand(parent: Command, name: string, description: string): Command {
  return printingCommand(parent, name, description)
    .option("--database <url>", "a PostgreSQL URL, in place of SQLite (default: LAWFUL_DATABASE_URL)")
    .on("option:database", (url: string) => {
      checkUrl(url, "--database");
      process.env.LAWFUL_DATABASE_URL = url;
    });
}

function addBudgetCommands(program: Command, finish: (exitCode: number) => void): void {
  const budget = subcommand(
    program,
    "budget",
    "manage the budgets of sessions, agents, users and organizations",
  );
  const load = () => import("./budget.ts");
  const [KIND, SUBJECT] = ["session, agent, user or organization", "its id, or a session's name"];
  const BUDGET = 'an id, as "lawful budget list" shows it';

  storeCommand(budget, "set", "create a subject's budget in one currency, or change it")
    .argument("<kind>", KIND)
    .argument("<subject>", SUBJECT)
    .addOption(repeatable("--limit <amount>", `stop once this is spent: ${AMOUNT}`))
    .addOption(repeatable("--soft-limit <amount>", "pause once this is spent"))
    .action(async (kind: string, subject: string, flags: SetFlags) =>
      finish(await (await load()).setBudget(kind, subject, flags)),
    );

  storeCommand(budget, "list", "list budgets with their balances, oldest first")
    .argument("[kind]", KIND)
    .argument("[subject]", SUBJECT)
    .action(async (kind: string | undefined, subject: string | undefined, flags: JsonFlag) =>
      finish(await (await load()).listBudgets(kind, subject, flags)),
    );

  storeCommand(budget, "top-up", "add to a budget's balance")
    .argument("<budget>", BUDGET)
    .argument("<amount>", "a number, in the budget's currency")
    .option("--description <text>", "a note for the ledger")
    .action(async (id: string, amount: string, flags: TopUpFlags) =>
      finish(await (await load()).topUpBudget(id, amount, flags)),
    );

  storeCommand(budget, "ledger", "print a budget's debits and top-ups, oldest first")
    .argument("<budget>", BUDGET)
    .action(async (id: string, flags: JsonFlag) => finish(await (await load()).printLedger(id, flags)));

  storeCommand(budget, "remove", "stop applying a budget; its ledger stays")
    .argument("<budget>", BUDGET)
    .action(async (id: string, flags: JsonFlag) => finish(await (await load()).removeBudget(id, flags)));
}

function addKernelCommands(program: Command, finish: (exitCode: number) => void): void {
  const kernel = subcommand(program, "kernel", "manage what the python tool runs on");
  printingCommand(kernel, "install", "download the kernel's packages into a venv; sessions never download")
    .option("--check", "only show the state, and exit with 1 unless it is ready")
    .option("--requirements <file>", "a requirements file with hashes; later sessions use it too")
    .addOption(
      repeatable("--set <key=value>", "a setting, such as kernel.python=python3.12; can be repeated"),
    )
    .action(async (flags: InstallFlags) =>
      finish(await (await import("./kernel.ts")).installKernelCommand(flags)),
    );
}

function addUpkeepCommands(program: Command, finish: (exitCode: number) => void): void {
  storeCommand(program, "doctor", "check this machine, the settings and the journal; it changes nothing")
    .option("--model <model>", "also make one small call to this model, with the real tools")
    .addOption(repeatable("--set <key=value>", "a setting for that call; can be repeated"))
    .action(async (flags: DoctorFlags) => finish(await (await import("./doctor.ts")).doctorCommand(flags)));

  storeCommand(program, "prune", "remove old sessions, or only their artifacts")
    .requiredOption(
      "--older-than <age>",
      "how long a session and its subagents have been inactive, such as 30d",
    )
    .option("--artifacts-only", "keep the journals; remove only artifacts and kernel snapshots")
    .option("--include-unfinished", "also remove sessions that wait to be resumed")
    .option("--include-unmerged", "also remove subagents' unmerged work and conflicts")
    .option("--dry-run", "only say what would go")
    .action(async (flags: PruneFlags) => finish(await (await import("./prune.ts")).pruneCommand(flags)));
}

export function createProgram(finish: (exitCode: number) => void): Command {
  const program = new Command("lawful")
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride();
  program.configureOutput({ outputError: (message) => refuseUsage(program, message) });
  const command = (name: string, description: string): Command => storeCommand(program, name, description);

  withRunFlags(command("run", "start a session and run one turn"))
    .argument("<prompt>", 'the task, or "-" to read it from stdin')
    .option("--name <name>", "a name to find the session by")
    .option("--cwd <directory>", "where to work (default: the current directory)")
    .action(async (prompt: string, flags: RunFlags) => finish(await runTaskCommand(prompt, flags)));

  withRunFlags(command("resume", "continue a session"))
    .argument("<session>", SESSION)
    .argument("[prompt]", "a further message; without one, the unfinished turn continues")
    .action(async (session: string, prompt: string | undefined, flags: RunFlags) =>
      finish(await resumeCommand(session, prompt, flags)),
    );

  withFilterFlags(command("sessions", "list the sessions, newest first")).action(
    async (flags: JsonFlag & FilterFlags) =>
      finish(await (await import("./sessions.ts")).sessionsCommand(flags)),
  );

  command("show", "print what happened in a session")
    .argument("<session>", `${SESSION}; or an exported file`)
    .option("--diff", "also print the lines that each call changed")
    .option("--follow", "keep printing while it is running")
    .action(async (session: string, flags: JsonFlag) =>
      finish(await (await import("./sessions.ts")).showCommand(session, flags)),
    );

  command("cancel", "stop a session's turn, whichever process runs it")
    .argument("<session>", SESSION)
    .action(async (session: string, flags: JsonFlag) =>
      finish(await (await import("./live/cancel.ts")).cancelCommand(session, flags)),
    );

  command("delete", "remove a session's journal and artifacts")
    .argument("<session>", SESSION)
    .action(async (session: string, flags: JsonFlag) =>
      finish(await (await import("./sessions.ts")).deleteCommand(session, flags)),
    );

  command("export", "write a session to stdout as JSON Lines, to be replayed or imported elsewhere")
    .argument("<session>", SESSION)
    .addOption(
      new Option("--format <format>", "otlp gives its OpenTelemetry spans").choices(["journal", "otlp"]),
    )
    .option("--redact", "leave out every text; it still replays")
    .option("--artifacts", "include the files that hold whole outputs")
    .option("--changes", "include the changes to files, with secrets masked, for diff and blame")
    .action(async (session: string, flags: ExportFlags) =>
      finish(await (await import("./transfer.ts")).exportSession(session, flags)),
    );

  command("import", "store an exported session")
    .argument("<file>", "what export wrote")
    .option("--name <name>", "a name in place of the one that it had")
    .option("--cwd <directory>", "where it is to work from now on")
    .action(async (file: string, flags: JsonFlag) =>
      finish(await (await import("./transfer.ts")).importFile(file, flags)),
    );

  addChangeCommands(command, finish);

  command("rewind", "take a session's conversation back to an event, and with --files its files too")
    .argument("<session>", SESSION)
    .requiredOption("--to <sequence>", "the last event to keep")
    .option("--files", "also undo the changes to files since that event")
    .option("--force", "with --files, also replace what someone else has changed since")
    .action(async (session: string, flags: RewindFlags) =>
      finish(await (await import("./rewind.ts")).rewindCommand(session, flags)),
    );

  command("fork", "start a new session from another's history")
    .argument("<session>", SESSION)
    .requiredOption("--at <sequence>", "the last event to share")
    .option("--name <name>", "a name to find the fork by")
    .action(async (session: string, flags: JsonFlag & { at: string }) =>
      finish(await (await import("./rewind.ts")).forkCommand(session, flags)),
    );

  withReceiptFlags(command("receipt", "sign what a session shows, or check such a receipt"))
    .argument("[session]", SESSION)
    .action(async (session: string | undefined, flags: ReceiptFlags) =>
      finish(await (await import("./receipt.ts")).receiptCommand(session, flags)),
    );

  command("compare", "show where two runs part, and their totals side by side")
    .argument("<a>", `${SESSION}; or an exported file`)
    .argument("<b>", "the same")
    .action(async (a: string, b: string, flags: JsonFlag) =>
      finish(await (await import("./compare.ts")).compareCommand(a, b, flags)),
    );

  addRerunCommand(command, finish);

  withFilterFlags(command("search", "find a text, a command or a changed path in all sessions"))
    .argument("<text>", "matched as it is, in any case")
    .option("--in <kinds>", "only in these: message, reply, call, result, change")
    .option("--limit <n>", "the most matches to print (default: 200)")
    .action(async (text: string, flags: SearchFlags) =>
      finish(await (await import("./search.ts")).searchCommand(text, flags)),
    );

  withFilterFlags(command("replay", "audit a journal: check its chain and derive every decision again"))
    .argument("[session]", `${SESSION}; or an exported file`)
    .addOption(
      new Option("--all", "audit every session, or those that the filters select").conflicts([
        "head",
        "html",
        "request",
        "explain",
      ]),
    )
    .option("--head <hash>", "the journal_head that you kept; the journal must end there")
    .addOption(
      repeatable(
        "--set <key=value>",
        "find the first decision that this setting would change; can be repeated",
      ),
    )
    .addOption(
      repeatable("--laws <file>", "check the laws and policies that this file exports; can be repeated"),
    )
    .option("--html <file>", "also write a page that shows the run and its audit")
    .addOption(
      insteadOfAudit("--request <n>", "only print the nth request, as the provider got it").conflicts(
        "explain",
      ),
    )
    .addOption(insteadOfAudit("--explain <sequence>", "only explain the decision behind this event"))
    .action(
      async (
        session: string | undefined,
        flags: ReplayFlags & FilterFlags & { all?: true },
        self: Command,
      ) => {
        if ((session === undefined) === (flags.all === undefined))
          refuseUsage(self, "give either a session or --all");
        if (session === undefined)
          return finish(await (await import("./replay-all.ts")).replayAllCommand(flags));
        if (flags.status ?? flags.since ?? flags.cwd ?? flags.model)
          refuseUsage(self, "the filters go only with --all");
        finish(await (await import("./replay.ts")).replayCommand(session, flags));
      },
    );

  withServeFlags(withSettingFlags(command("serve", "run sessions for clients of the HTTP API"))).action(
    async (flags: ServeFlags) => finish(await (await import("./serve.ts")).serveCommand(flags)),
  );

  withUiFlags(command("ui", "open a console in the browser: runs, approvals and spending")).action(
    async (flags: UiFlags) => finish(await (await import("./ui.ts")).uiCommand(flags)),
  );

  withLawsFlag(
    withSettingFlags(command("acp", "serve an editor by the Agent Client Protocol, on stdio")),
  ).action(async (flags: RunFlags) => finish(await (await import("./acp.ts")).acpCommand(flags)));

  withWorkerFlags(command("worker", "run the sessions of the servers that share a database")).action(
    async (flags: WorkerFlags) => finish(await (await import("./worker.ts")).workerCommand(flags)),
  );

  const mcp = withSessionFlags(command("mcp", "take tasks from another agent, as an MCP server on stdio"));
  addMcpCommands(mcp, (name, description) => withLayerFlags(printingCommand(mcp, name, description)), finish);

  addApprovalCommands(command, finish);
  addUpkeepCommands(program, finish);
  addBudgetCommands(program, finish);
  const memory = subcommand(program, "memory", "manage the stores of files that outlast sessions");
  addMemoryCommands((name, description) => storeCommand(memory, name, description), finish);
  addKernelCommands(program, finish);

  printingCommand(program, "laws", "check the engine's laws, or those of your own files")
    .argument("[files...]", "TypeScript files that export laws")
    .addOption(repeatable("--only <name>", "check only this law; can be repeated"))
    .addOption(
      repeatable(
        "--compare <file>",
        "show that the policies allow nothing that this older file's refused",
      ).conflicts(["only", "quick", "allowSampled"]),
    )
    .option("--quick", "check laws about sessions in the small worlds only")
    .option("--allow-sampled", "accept a law of yours that only random cases support")
    .action(async (files: string[], flags: LawsFlags) =>
      finish(await (await import("./laws.ts")).lawsCommand(files, flags)),
    );

  return program;
}
