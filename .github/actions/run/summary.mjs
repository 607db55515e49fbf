// The job's summary. It is one block of HTML with no blank line, so that nothing in it is read as Markdown.

/** GitHub drops a summary of over 1 MiB, and an escaped character takes up to five bytes. */
const MAX_PATCH_LENGTH = 100_000;

const TESTS = { passed: "Passed", failed: "FAILED", outdated: "Ran on other files", not_run: "Not run" };

const escaped = (text) => String(text).replace(/[&<>"\r\n]/g, (character) => `&#${character.charCodeAt(0)};`);
const listed = (items) => items.join(", ") || "None";

export function summaryOf(
  { status, tests, policies, approvals, confinement, models, cost_usd, journal },
  patch,
) {
  const rows = {
    Tests: TESTS[tests.standing],
    Policies: listed(policies.map(({ name }) => name)),
    "Waiting for approval": listed(
      approvals.filter(({ approved }) => approved === null).map(({ law }) => law),
    ),
    Sandbox: listed(confinement.map(({ mechanism }) => mechanism)),
    Models: listed(models),
    Cost: cost_usd === null ? "Unknown" : `$${cost_usd.toFixed(4)}`,
    Audit: `Passed, ${journal.records} records`,
    Head: journal.head,
  };
  const table = Object.entries(rows).map(
    ([name, value]) => `<tr><th>${name}</th><td>${escaped(value)}</td></tr>`,
  );
  const cut = patch.length > MAX_PATCH_LENGTH ? " (its start; change.patch has all of it)" : "";
  const changes =
    patch === ""
      ? "<p>No file changed.</p>"
      : `<details><summary>The patch${cut}</summary><pre>${escaped(patch.slice(0, MAX_PATCH_LENGTH))}</pre></details>`;
  return `<h2>lawful: ${escaped(status)}</h2><table>${table.join("")}</table>${changes}\n`;
}
