// Fills in the `${…}` in a server's settings, in the forms that Claude Code and Cursor write.
import { homedir } from "node:os";
import path from "node:path";

/** `$${` is an escape. A `${` that is never closed matches too, so that it can be refused. */
const PLACEHOLDER = /\$\$\{|\$\{([^}]*)(\}?)/g;
const VARIABLE = /^(?:env:)?([A-Za-z_]\w*)(?::-((?:(?!\$\{).)*))?$/s;

interface Expansion {
  env: NodeJS.ProcessEnv;
  cwd: string;
  onVariable(name: string, value: string): void;
  /** `problem` quotes nothing of the text, which may be a secret. */
  refuse(problem: string): never;
}

function editorVariable(name: string, { env, cwd }: Expansion): string | undefined {
  if (name === "userHome") return env.HOME ?? homedir();
  if (name === "workspaceFolder") return cwd;
  if (name === "workspaceFolderBasename") return path.basename(cwd);
  return name === "pathSeparator" || name === "/" ? path.sep : undefined;
}

export function expandVariables(template: string, expansion: Expansion): string {
  return template.replace(PLACEHOLDER, (_, inside?: string, closing?: string) => {
    if (inside === undefined) return "${";
    const known = closing ? editorVariable(inside, expansion) : undefined;
    if (known !== undefined) return known;

    const [, name, fallback] = (closing && VARIABLE.exec(inside)) || [];
    if (name === undefined)
      return expansion.refuse(
        `holds a \${…} of an unknown form; write \${NAME}, \${NAME:-default}, or $\${ for the characters themselves`,
      );
    const set = expansion.env[name];
    const value = typeof set === "string" && (set !== "" || fallback === undefined) ? set : fallback;
    if (value === undefined) return expansion.refuse(`needs the variable ${name}; set it`);
    expansion.onVariable(name, value);
    return value;
  });
}
