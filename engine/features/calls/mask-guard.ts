// Keeps masks out of the user's files: a write or a command whose text holds one is refused.
import { refusesMask } from "../../../model/permissions/secret.ts";
import { holdsMask, MASK_WORDS } from "../../base/secrets/masker.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";

interface MaskContext {
  cwd: string;
  secrets: Secrets;
  signal: AbortSignal;
}

/** A file's whole text, as it is and as it would be. */
interface FileChange {
  before: string;
  after: string;
}

const MASK = /\[key hidden\]\**/g;
const WHAT_IT_IS = `${MASK_WORDS}, which is not real text: it stands for a secret that you were not shown`;

/** A search that fails has found nothing, so the text is refused. */
async function projectHoldsWords({ cwd, signal }: MaskContext): Promise<boolean> {
  const { ripgrep } = await import("../files/search/ripgrep.ts");
  const flags = ["--hidden", "--no-require-git", "--glob=!.git", "--files-with-matches", "--fixed-strings"];
  // The home may lie in the project, and its artifacts hold masks.
  const args = [...flags, "--glob=!**/sessions/session_*", "--", MASK_WORDS, "."];
  return (await ripgrep({ cwd, args, signal, take: () => false }).catch(() => null)) === "full";
}

async function isRefused(text: string, context: MaskContext, change?: () => FileChange): Promise<boolean> {
  if (!holdsMask(text)) return false;
  const file = change?.();
  const { masker } = context.secrets.refreshed();
  const dropsSecret = file !== undefined && masker.found(file.before).some((it) => !file.after.includes(it));
  const inFile = new Set(file?.before.match(MASK));
  const isInProject = inFile.size > 0 || (await projectHoldsWords(context));
  return [...new Set(text.match(MASK))].some((mask) =>
    refusesMask({ dropsSecret, isInFile: inFile.has(mask), fitsSecret: masker.gives(mask), isInProject }),
  );
}

export async function checkCodeHoldsNoMask(code: string, context: MaskContext): Promise<void> {
  if (!(await isRefused(code, context))) return;
  throw new Error(
    `Nothing was run: the text holds ${WHAT_IT_IS}. Have the code read the value from its file or variable.`,
  );
}

/** For a tool whose effects the engine cannot see, and which may write its arguments to a file. */
export async function checkArgumentsHoldNoMask(input: unknown, context: MaskContext): Promise<void> {
  if (!(await isRefused(JSON.stringify(input) ?? "", context))) return;
  throw new Error(
    `Nothing was run: the arguments hold ${WHAT_IT_IS}. Leave the secret where it is, and change only the rest.`,
  );
}

/** `text` is what the model gave: the whole content, or an edit's two texts. */
export async function checkWriteHoldsNoMask(
  text: string,
  context: MaskContext,
  change: () => FileChange,
): Promise<void> {
  if (!(await isRefused(text, context, change))) return;
  throw new Error(
    `Nothing was written: the text holds ${WHAT_IT_IS}. Leave the secret's line as it is: edit only the other lines, or append with a command.`,
  );
}
