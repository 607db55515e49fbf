// The options of common programs, as far as a match needs them. `a|b` are spellings of one option. One that ends in `=`
// takes a value which may be a path, and one that ends in `:` takes a value which is not.

const GREP =
  "e|regexp: f|file= r|R|recursive|dereference-recursive l|files-with-matches L m|max-count: A|after-context: " +
  "B|before-context: C|context: d|directories: include: exclude: exclude-dir: i n v w x c o q s E F P I H h";
const KUBERNETES =
  "n|namespace: context: kube-context: kubeconfig= cluster: user: s|server: as: o|output: l|selector: c|container:";
const CONTAINER =
  "e|env: env-file= u|user: w|workdir: v|volume= p|publish: name: network: entrypoint: platform: mount= l|label: " +
  "m|memory: cpus: h|hostname: add-host: i t d T rm";
const SSH = "p: P: i: l: o: F= J: L: R: D: b: c: E= m: S: W: w:";

export const OPTION_TABLES: Readonly<Record<string, string>> = {
  git: "C: c: git-dir: work-tree: namespace: config-env: attr-source: p|paginate P|no-pager bare",
  "git push":
    "f|force force-with-lease force-if-includes d|delete n|dry-run u|set-upstream all|branches mirror tags prune " +
    "follow-tags no-verify verify o|push-option: repo: receive-pack|exec: q|quiet v|verbose",
  "git commit":
    "m|message: F|file= C|reuse-message: c|reedit-message: t|template= author: date: fixup: squash: trailer: " +
    "n|no-verify a|all amend s|signoff e|edit no-edit q|quiet v|verbose",
  "git merge": "m|message: F|file= s|strategy: X|strategy-option: no-verify abort continue quit",
  "git rebase": "x|exec: onto: s|strategy: X|strategy-option: i|interactive no-verify",
  "git am": "n|no-verify",
  "git reset": "hard soft mixed merge keep q|quiet",
  "git checkout":
    "b|B: orphan: f|force p|patch t|track d|detach ours theirs conflict: U|unified: inter-hunk-context: pathspec-from-file=",
  "git switch": "c|create: C|force-create: orphan: f|force|discard-changes d|detach",
  "git restore": "S|staged W|worktree s|source: p|patch",
  "git clean": "f|force n|dry-run i|interactive e|exclude: d x X",
  "git branch": "d|delete D f|force m|move M u|set-upstream-to: contains: format: sort:",
  "git tag": "m|message: F|file= a|annotate d|delete f|force l|list",
  "git stash": "m|message: u|include-untracked a|all",
  "git worktree": "f|force b: B:",
  "git rm": "f|force cached r n|dry-run",
  "git add": "f|force A|all u|update",
  "git log": "n|max-count: grep: author: since: until: format: S: G:",
  "git grep": "e: f= A: B: C: l|files-with-matches no-index",
  "git clone": "b|branch: o|origin: c|config: depth: filter: reference=",
  "git fetch": "depth: j|jobs: f|force",
  gh:
    "R|repo: b|body: F|body-file= t|title: B|base: H|head: l|label: a|assignee: json: q|jq: L|limit: n|notes: " +
    "S|search: hostname:",
  "gh api": "X|method: f|raw-field: F|field: H|header: input= q|jq:",
  rm: "r|R|recursive f|force d|dir i I v|verbose",
  cp: "r|R|recursive a|archive f|force t|target-directory=",
  mv: "f|force t|target-directory=",
  find: "-name: -iname: -path: -ipath: -regex: -type: -maxdepth: -mindepth: -mtime: -mmin: -size: -newer: -perm: -user: -printf:",
  chmod: "R|recursive",
  chown: "R|recursive",
  head: "n|lines: c|bytes:",
  tail: "n|lines: c|bytes: f|follow pid:",
  cut: "d|delimiter: f|fields: c|characters:",
  sort: "k|key: t|field-separator: o|output=",
  sed: "e|expression: f|file= i|in-place n E",
  awk: "F: v: f=",
  jq: "f|from-file= arg: argjson: r c e s n",
  grep: GREP,
  egrep: GREP,
  fgrep: GREP,
  rg:
    "e|regexp: f|file= g|glob: t|type: T|type-not: m|max-count: A: B: C|context: r|replace: l|files-with-matches " +
    "files u|unrestricted no-ignore hidden",
  tar: "f|file= C|directory: exclude: x|extract c|create t|list",
  rsync: "e|rsh: exclude: include: n|dry-run delete",
  make: "C|directory: f|file= n|dry-run",
  curl:
    "X|request: H|header: d|data: data-raw: data-binary: data-urlencode: json: F|form: o|output: T|upload-file= " +
    "u|user: A|user-agent: e|referer: b|cookie= c|cookie-jar: w|write-out: m|max-time: connect-timeout: retry: " +
    "retry-delay: retry-max-time: max-redirs: x|proxy: preproxy: socks5: socks5-hostname: socks4: url: K|config= " +
    "resolve: connect-to: D|dump-header: r|range: C|continue-at: cacert= E|cert= key= unix-socket= noproxy: proto: " +
    "output-dir: limit-rate: s|silent S|show-error L|location f|fail I|head i|include k|insecure O|remote-name",
  wget:
    "O|output-document: o|output-file: P|directory-prefix: i|input-file= header: post-data: post-file= body-file= " +
    "U|user-agent: T|timeout: t|tries: e|execute: user: password: q|quiet",
  ssh: SSH,
  sftp: SSH,
  scp: "P: i: l: o: F= J: c: S: r",
  nc: "p: s: w: i: q: x: X: l z",
  ping: "c: i: W: w: s: t: I:",
  npm: "prefix|C: w|workspace: registry: loglevel: userconfig= cache: tag: g|global s|silent f|force D|save-dev workspaces dry-run",
  pnpm: "C|dir: F|filter: registry: r|recursive w|workspace-root s|silent",
  yarn: "cwd: registry: s|silent",
  pip: "r|requirement= i|index-url: extra-index-url: f|find-links: e|editable= proxy:",
  python: "c: m: W: X: u B I E O s S",
  node: "e|eval: p|print: r|require= import=",
  pytest: "k: m: p: n: ignore: x",
  cargo: "C: Z: config: color: manifest-path= p|package: n|dry-run",
  docker: "H|host: c|context: config= l|log-level:",
  "docker run": CONTAINER,
  "docker exec": CONTAINER,
  "docker build": "t|tag: f|file= build-arg: target:",
  "docker compose": "f|file= p|project-name: profile: env-file= project-directory:",
  "docker compose run": CONTAINER,
  "docker compose exec": CONTAINER,
  kubectl: `${KUBERNETES} f|filename= k|kustomize=`,
  helm: `${KUBERNETES} f|values= set:`,
  aws: "profile: region: output: endpoint-url: query:",
  gcloud: "project: account: configuration: format:",
};

/** Programs whose long options start with one dash, so that `-delete` is not six short ones. */
export const ONE_DASH = new Set([
  "find",
  "go",
  "terraform",
  "tofu",
  "java",
  "openssl",
  "ffmpeg",
  "gcc",
  "clang",
]);

/** Long options that take no value in any common program, and are never an abbreviation. */
export const COMMON_SWITCH =
  /^--(no-.*|verbose|quiet|silent|force|yes|all|dry-run|debug|help|version|global|offline)$/;

const NPM_SCRIPTS = {
  test: ["run", "test"],
  t: ["run", "test"],
  start: ["run", "start"],
  "run-script": ["run"],
};

/** Other spellings of a subcommand. */
export const SUBCOMMAND_ALIASES: Readonly<Record<string, Readonly<Record<string, string[]>>>> = {
  npm: {
    ...NPM_SCRIPTS,
    tst: ["run", "test"],
    i: ["install"],
    add: ["install"],
    x: ["exec"],
    pub: ["publish"],
  },
  pnpm: { ...NPM_SCRIPTS, i: ["install"] },
  yarn: NPM_SCRIPTS,
};

/** A table's own entry, since a program may be named `constructor`. */
export function entryOf<Value>(table: Readonly<Record<string, Value>>, key: string): Value | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}
