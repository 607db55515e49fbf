// Secret files, deletions, and the files that guard a project.
import { command, type Program, reads, writes } from "../../model/policies/atoms.ts";
import type { Match, Policy } from "../../model/policies/definition.ts";
import { anyOf, policy } from "../policy.ts";
import { expectTexts } from "./parameters.ts";

/** Installed packages hold certificates and tests of their own. */
const NOT_INSTALLED = "!**/{node_modules,.venv,venv,__pycache__}/**";

const SECRET_NAMES =
  "{.env,.env.*,.netrc,*.pem,*.key,*.p12,*.pfx,id_rsa,id_ecdsa,id_ed25519,credentials.json,secrets.json,secrets.yaml,secrets.yml}";
const SAMPLES = "**/.env.{example,sample,template,dist}";
const SECRETS_AT_HOME =
  "~/{.ssh,.aws,.azure,.gnupg,.kube,.config/gcloud,.config/gh,.docker/config.json,.git-credentials,.npmrc,.pypirc,.pgpass}";

function secretsRead(more: readonly string[]): Match {
  const exceptions = [`!/${SAMPLES}`, "!~/.ssh/*.pub", "!/{etc/ssl,usr}/**/*.pem", NOT_INSTALLED];
  return {
    ...reads([`/**/${SECRET_NAMES}`, SECRETS_AT_HOME, ...more, ...exceptions]),
    label: `reads(${["a secret file", ...more].join(", ")})`,
  };
}

/** The call reads a file that usually holds secrets. */
export const secretFiles: Match = secretsRead([]);

/** The usual secret files, and those that `more` matches. */
export function protectSecrets(more: readonly string[]): Policy {
  expectTexts(more, 'protectSecrets(["config/keys/**"])');
  const written = writes([`**/${SECRET_NAMES}`, ...more, `!${SAMPLES}`, NOT_INSTALLED]);
  return policy({
    says: `do not read or write secret files (${[".env", "private keys", "credentials", ...more].join(", ")}), or search a folder that holds one (use grep_files or grep --include)`,
    deny: anyOf(secretsRead(more), { ...written, label: `writes(${["a secret file", ...more].join(", ")})` }),
    examples: {
      matches: [
        "cat .env",
        "base64 < ~/.ssh/id_ed25519",
        { tool: "write_file", arguments: { path: "api/.env.local" } },
      ],
      spares: ["cat .env.example", "echo .env >> .gitignore"],
    },
  });
}

export const no_secret_files = protectSecrets([]);

/** What a program deletes together with all that is below it. */
function deletedTrees(program: Program): readonly string[] {
  if (program.name === "find")
    return program.operands.length > 0 ? program.operands.map((folder) => `${folder}/*`) : ["*"];
  if (program.name === "rsync") return program.operands.slice(-1).map((folder) => `${folder}/*`);
  if (program.name === "rimraf" || program.has("--recursive")) return program.operands;
  // `find … -exec rm`
  return program.operands.filter((operand) => operand.includes("/**/"));
}

const isIn = (folder: string, path: string): boolean => path.startsWith(`${folder.replace(/\/$/, "")}/`);

/** No recursive deletion outside the session's directory, except below these absolute folders. */
export function deleteOnlyIn(folders: readonly string[]): Policy {
  const example = 'deleteOnlyIn(["/tmp"])';
  expectTexts(folders, example);
  if (folders.some((folder) => !/^\/[^/]/.test(folder)))
    throw new Error(`deleteOnlyIn takes absolute folders, as in ${example}`);

  function outside(program: Program): boolean {
    return deletedTrees(program).some((operand) => {
      const path = program.resolve(operand);
      if (!path.startsWith("/")) return path === ".";
      // A folder that mktemp has made is the command's own, unless the project is in it.
      const temporary = /^.*\/tmp\.(\w{10}|0)(?=\/|$)/.exec(path)?.[0];
      if (temporary !== undefined && !isIn(temporary, `${program.sessionDirectory}/`)) return false;
      return isIn(path, program.sessionDirectory) || !folders.some((folder) => isIn(folder, path));
    });
  }

  const deleters = [
    "rm",
    "rimraf",
    "find -delete",
    "rsync --delete",
    "rsync --delete-after",
    "rsync --delete-before",
  ];
  return policy({
    says: `delete folders only inside ${["the project", ...folders].join(" or ")}, or ones that mktemp has made`,
    deny: { ...command(deleters, outside), label: "a recursive deletion outside the project" },
    examples: {
      matches: ["rm -rf /", "cd / && rm -r -- *", "find / -name '*.log' -delete"],
      spares: ["rm -rf lawful-example", "rm /lawful-example", 'd=$(mktemp -d); rm -rf "$d"'],
    },
  });
}

export const no_deletion_outside = deleteOnlyIn([]);

const GUARDS = [
  ".git/hooks/**",
  "{.husky,.githooks}/**",
  "{.pre-commit-config.yaml,lefthook.yml}",
  "{.github/workflows,.github/actions,.circleci,.buildkite}/**",
  "{.gitlab-ci.yml,.travis.yml,azure-pipelines.yml,Jenkinsfile}",
  "{.lawful,.claude,.codex,.cursor}/**",
  "{AGENTS.md,CLAUDE.md,.mcp.json}",
  "**/{test,tests,spec,__tests__}/**",
  "**/{*.test.*,*.spec.*,test_*.py,*_test.py,*_test.go,conftest.py}",
  "{vitest.config.*,jest.config.*,pytest.ini,tox.ini}",
];

/** Hooks, CI files, agent settings and tests, and the files that `more` matches. One that starts with "!" is left out. */
export function leaveAlone(more: readonly string[]): Policy {
  expectTexts(more, 'leaveAlone(["package.json"])');
  const [added, excepted] = [
    more.filter((glob) => !glob.startsWith("!")),
    more.filter((glob) => glob.startsWith("!")),
  ];
  const what = ["git hooks", "CI files", "agent settings", "tests", ...added].join(", ");
  const edit = (path: string) => ({ tool: "edit_file", arguments: { path } });
  return policy({
    says: `do not change ${what}${excepted.length > 0 ? `, except ${excepted.map((glob) => glob.slice(1)).join(", ")}` : ""}`,
    deny: {
      ...writes([...GUARDS, ...more, NOT_INSTALLED, "!{dist,build,target}/**"]),
      label: `writes(${what})`,
    },
    examples: {
      matches:
        excepted.length > 0
          ? []
          : [".github/workflows/ci.yml", ".git/hooks/pre-commit", "src/sum.test.ts"].map(edit),
      spares: [
        { tool: "read_file", arguments: { path: "test/sum.ts" } },
        ...(added.length > 0 ? [] : [edit("src/sum.ts")]),
      ],
    },
  });
}

export const leave_guards_alone = leaveAlone([]);
