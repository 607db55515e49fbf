// The steps that others see, and that are hard to take back.
import { command, type Program } from "../../model/policies/atoms.ts";
import { policy } from "../policy.ts";

const each = (program: string, ...subcommands: string[]): string[] =>
  subcommands.map((subcommand) => `${program} ${subcommand}`);

const MERGES = ["git merge", "gh pr merge", "glab mr merge"];

const MIGRATIONS = [
  ...each("prisma", "migrate deploy", "migrate dev", "migrate reset", "db push"),
  ...each("alembic", "upgrade", "downgrade"),
  ...each("drizzle-kit", "migrate", "push"),
  ...each("knex", "migrate:latest", "migrate:up", "migrate:down", "migrate:rollback"),
  ...["rails", "rake"].flatMap((program) => each(program, "db:migrate", "db:rollback")),
  ...[
    "manage.py migrate",
    "django-admin migrate",
    "flyway migrate",
    "liquibase update",
    "php artisan migrate",
  ],
];

const DEPLOYS = [
  ...["terraform", "tofu"].flatMap((program) => each(program, "apply", "destroy")),
  ...each("pulumi", "up", "destroy"),
  ...each(
    "kubectl",
    "apply",
    "create",
    "replace",
    "patch",
    "delete",
    "scale",
    "set",
    "rollout restart",
    "rollout undo",
  ),
  ...each("helm", "install", "upgrade", "uninstall", "rollback"),
  ...["fly", "flyctl", "netlify", "firebase", "wrangler", "serverless", "cdk", "sam", "vercel"].map(
    (program) => `${program} deploy`,
  ),
  ...["vercel --prod", "gcloud * deploy", "aws cloudformation deploy", "ansible-playbook"],
];

const PUBLICATIONS = [
  ...["npm", "pnpm", "yarn", "cargo", "poetry", "uv"].map((program) => `${program} publish`),
  ...["twine upload", "gem push", "docker push", "mvn deploy", "gh release create"],
];

const SCRIPTS = ["npm run", "pnpm run", "yarn run", "pnpm", "yarn", "make"].flatMap((runner) =>
  each(runner, "deploy*", "migrate", "db:migrate", "release", "publish"),
);

function isForReal(program: Program): boolean {
  const isDry =
    program.has("--dry-run") && !program.values("--dry-run").some((value) => /^(false|none)$/.test(value));
  return (
    !isDry &&
    !program.has("--help") &&
    !(program.name === "git" && program.has("--abort", "--continue", "--quit"))
  );
}

export const ask_before_release = policy({
  says: "a person approves each merge, migration, deploy and publish",
  ask: {
    ...command([...MERGES, ...MIGRATIONS, ...DEPLOYS, ...PUBLICATIONS, ...SCRIPTS], isForReal),
    label: "a merge, a migration, a deploy or a publish",
  },
  examples: {
    matches: [
      "gh pr merge 7",
      "python manage.py migrate",
      "npx prisma migrate deploy",
      "terraform -chdir=infra apply",
      "npm publish",
    ],
    spares: ["git merge --abort", "terraform plan", "npm publish --dry-run", "kubectl get pods"],
  },
});
