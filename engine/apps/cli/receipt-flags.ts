import { type Command, Option } from "commander";
import type { JsonFlag } from "./sessions.ts";

export interface ReceiptFlags extends JsonFlag {
  key: string;
  check?: string;
  cwd?: string;
  journal?: string;
  patch?: string;
  laws?: string[];
  requireTests?: true;
}

export function withReceiptFlags(command: Command): Command {
  return command
    .requiredOption("--key <file>", "an Ed25519 key in PEM: private to sign, public to check")
    .option("--check <file>", "check this receipt, with no home and no network")
    .option("--cwd <directory>", "with --check: it must hold the files that the session left")
    .option("--journal <file>", "with --check: this export must be the signed journal")
    .option("--patch <file>", "with --check: this must be the signed patch")
    .addOption(
      new Option(
        "--laws <file>",
        "with --check: its policies must have been in force; can be repeated",
      ).argParser((file, earlier: string[] = []) => [...earlier, file]),
    )
    .option("--require-tests", "with --check: the run must have answered, with its tests passing");
}
