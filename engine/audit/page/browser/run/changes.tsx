// The changes, as diffs by file. Each leads to the call that made it.
import { useMemo } from "preact/hooks";
import { grouped, many } from "../../../explain/amounts.ts";
import type { CallId, FileChange } from "../../data.ts";
import { Link } from "../kit/address.tsx";
import { Icon } from "../kit/icon.tsx";
import { EmptyState, Notice, Pager, pageAround, Some } from "../kit/parts.tsx";
import { CallName } from "./call.tsx";
import { useRun, useScrollToTarget, useUnhidden } from "./context.ts";
import { ChangeBody, LineCounts } from "./diff.tsx";
import type { ChangedFile } from "./run.ts";
import { Marked, NoMatch } from "./text.tsx";

const FILES_A_PAGE = 25;
const DIFF_LINES = 80;

const KINDS = {
  added: ["good", "A"],
  modified: ["warning", "M"],
  deleted: ["bad", "D"],
} as const;

/** Over the whole run. */
function kindOf({ changes }: ChangedFile): FileChange["change"] {
  if (changes.at(-1)?.change === "deleted") return "deleted";
  return changes[0]?.change === "added" ? "added" : "modified";
}

export function FileLink({ file, isCurrent }: { file: ChangedFile; isCurrent?: boolean }) {
  const { to } = useRun();
  const kind = kindOf(file);
  const [tone, letter] = KINDS[kind];
  return (
    <Link
      class="file-link"
      to={to("changes", file.path)}
      isCurrent={isCurrent}
      title={`${file.path}, ${kind}`}
    >
      <span class={`kind ${tone}`}>{letter}</span>
      <span class="path">{file.path}</span>
      {file.own.length === 0 && <span class="tag">not counted</span>}
      <LineCounts changes={file.own} />
    </Link>
  );
}

function CallLink({ id }: { id: CallId }) {
  const { run, to } = useRun();
  const call = run.data.calls[id];
  if (call === undefined) return null;
  return (
    <Link class="author" to={to("conversation", call.place)} title="Go to this call">
      <Icon name="terminal" />
      <CallName call={call} />
    </Link>
  );
}

function Author({ change }: { change: FileChange }) {
  const { run, to } = useRun();
  const { call, by, place, candidates = [] } = change;
  // Without a call, the subagent only recorded the change.
  const subagent = call === undefined ? undefined : run.subagentAt(place);
  return (
    <>
      <p class="change-head">
        {call !== undefined && <CallLink id={call} />}
        {by !== undefined && <Link to={to("timeline", place)}>{run.phrase(by)}</Link>}
        {subagent !== undefined && <span class="tag truncate">{subagent.name}</span>}
        {subagent?.workspace === "isolated" && <span class="tag warning">in its own copy</span>}
        {run.entry(place)?.cutOff && <span class="tag warning">its call was cut off</span>}
        <LineCounts changes={[change]} />
      </p>
      {candidates.map((id) => (
        <p key={id} class="change-head candidate">
          <span class="faint">perhaps</span>
          <CallLink id={id} />
        </p>
      ))}
    </>
  );
}

function FileCard({ file, isTarget }: { file: ChangedFile; isTarget: boolean }) {
  const { search } = useRun();
  const kind = kindOf(file);
  return (
    <section class={isTarget ? "card file target" : "card file"} tabIndex={-1} aria-label={file.path}>
      <header class="card-head">
        <h2 class="path">
          <Marked text={file.path} />
        </h2>
        <span class={`tag ${KINDS[kind][0]}`}>{kind}</span>
        {file.changes.length > 1 && <span class="faint">in {many(file.changes.length, "step")}</span>}
      </header>
      <Some of={file.changes.filter((change) => search?.inChange(change) ?? true)} atFirst={8} noun="steps">
        {(change) => (
          <div class="call-change" key={change.place}>
            <Author change={change} />
            <ChangeBody change={change} lines={DIFF_LINES} />
          </div>
        )}
      </Some>
    </section>
  );
}

export function Changes() {
  const { run, route, search, to } = useRun();
  const files = useMemo(
    () =>
      search
        ? run.files.filter(({ changes }) => changes.some((change) => search.inChange(change)))
        : run.files,
    [run, search],
  );
  const index = files.findIndex(({ path }) => path === route.name);
  useUnhidden(route.name !== null && index < 0);
  useScrollToTarget();

  const page = pageAround(files, index, FILES_A_PAGE);
  const pager = <Pager page={page} noun="Files" addressOf={({ path }) => to("changes", path)} />;
  return (
    <div class="changes">
      {run.data.changesNotes.map((note) => (
        <Notice key={note} tone="quiet">
          {note}
        </Notice>
      ))}
      {run.files.length === 0 && (
        <EmptyState icon="diff" title="No change to a file is recorded">
          <Link to={to("conversation")}>The conversation</Link> shows what the run did.
        </EmptyState>
      )}
      {run.files.length > 0 && files.length === 0 && <NoMatch among="change" />}
      {files.length > 0 && (
        <div class="changes-split">
          <nav class="card file-list" aria-label="Changed files">
            <header class="card-head">
              <h2>
                {search && `${grouped(files.length)} of `}
                {many(run.files.length, "file")}
              </h2>
            </header>
            <Some of={files} atFirst={100} noun="files">
              {(file) => <FileLink key={file.path} file={file} isCurrent={file.path === route.name} />}
            </Some>
          </nav>
          <div class="stack">
            {pager}
            {page.shown.map((file) => (
              <FileCard key={file.path} file={file} isTarget={file.path === route.name} />
            ))}
            {pager}
          </div>
        </div>
      )}
    </div>
  );
}
