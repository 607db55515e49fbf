// Text from a model or a tool. It only ever becomes text nodes, so none of it is read as markup.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { many } from "../../../explain/amounts.ts";
import type { ImageId, NamedText, TextId } from "../../data.ts";
import { EmptyState } from "../kit/parts.tsx";
import { useRun } from "./context.ts";
import { patternOf } from "./search.ts";

const MOST_MARKS = 200;
const CHARACTERS_A_LINE = 110;

/** With what the reader searches for marked. */
export function Marked({ text }: { text: string }) {
  const { search } = useRun();
  if (search === null) return <>{text}</>;
  const pieces: ComponentChildren[] = [];
  let from = 0;
  for (const { index, 0: found } of text.matchAll(patternOf(search.query, "g"))) {
    pieces.push(text.slice(from, index), <mark>{found}</mark>);
    from = index + found.length;
    if (pieces.length >= 2 * MOST_MARKS) break;
  }
  return <>{[...pieces, text.slice(from)]}</>;
}

export function Gap({ skipped }: { skipped: number }) {
  return <span class="gap">{many(skipped, "character")} left out of this page. The journal has them.</span>;
}

export function Redacted({ bytes }: { bytes: number }) {
  return <p class="redacted">{many(bytes, "byte")}, left out of this journal</p>;
}

function firstLines(text: string, lines: number): string {
  return text
    .slice(0, lines * CHARACTERS_A_LINE)
    .split("\n", lines)
    .join("\n");
}

/** A long text shows its first `lines`, and a button for the rest. */
export function Text({ id, isProse = false, lines = 14 }: { id: TextId; isProse?: boolean; lines?: number }) {
  const { run, search } = useRun();
  const [chosen, choose] = useState<boolean | null>(null);
  const { bytes, start, rest } = run.text(id);
  if (start === null) return <Redacted bytes={bytes} />;

  // A button that hides only a line or two would be longer than they are.
  const isLong = firstLines(start, lines + 3).length < start.trimEnd().length;
  const isWhole = !isLong || (chosen ?? search?.inText(id) ?? false);
  const length = start.length + (rest?.end.length ?? 0);
  return (
    <div class={`text ${isProse ? "prose" : "code"}`}>
      <pre>
        <Marked text={isWhole ? start : `${firstLines(start, lines)}…`} />
        {isWhole && rest && <Gap skipped={rest.skipped} />}
        {isWhole && rest && <Marked text={rest.end} />}
      </pre>
      {isLong && (
        <button type="button" class="more" aria-expanded={isWhole} onClick={() => choose(!isWhole)}>
          {isWhole ? "Show less" : `Show all ${many(length, "character")}`}
        </button>
      )}
    </div>
  );
}

export function NamedTexts({ texts, lines }: { texts: readonly NamedText[]; lines?: number }) {
  const { run } = useRun();
  return (
    <>
      {texts.map(([heading, id], index) => (
        <div class="named" key={`${index} ${id}`}>
          {run.phrase(heading) !== "" && <p class="label">{run.phrase(heading)}</p>}
          <Text id={id} lines={lines} />
        </div>
      ))}
    </>
  );
}

export function Images({ ids = [] }: { ids: readonly ImageId[] | undefined }) {
  const { images } = useRun().run.data;
  return (
    <>
      {ids
        .flatMap((id) => images[id] ?? [])
        .map(({ about, url }, index) => (
          <figure key={index} class="image">
            {url !== null && <img src={url} alt={about} />}
            <figcaption class="faint">
              {about}
              {url === null && ", left out of this page"}
            </figcaption>
          </figure>
        ))}
    </>
  );
}

export function NoMatch({ among }: { among: string }) {
  const { search, clearSearch } = useRun();
  return (
    <EmptyState icon="search" title={`No ${among} holds “${search?.query}”`}>
      Try fewer words or another view, or{" "}
      <button type="button" class="link" onClick={clearSearch}>
        clear the search
      </button>
      .
    </EmptyState>
  );
}
