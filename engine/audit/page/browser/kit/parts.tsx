// The small parts that every screen is made of.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { grouped } from "../../../explain/amounts.ts";
import type { Tone } from "../../data.ts";
import { Link } from "./address.tsx";
import { Icon, type IconName } from "./icon.tsx";

interface Parent {
  children?: ComponentChildren;
}

/** Its icon differs by tone, so that it does not rest on colour alone. */
export function Badge({
  tone,
  icon = tone,
  to,
  children,
}: Parent & { tone: Tone; icon?: IconName; to?: string }) {
  const content = (
    <>
      <Icon name={icon} />
      <span>{children}</span>
    </>
  );
  if (to === undefined) return <span class={`badge ${tone}`}>{content}</span>;
  return (
    <Link class={`badge ${tone}`} to={to}>
      {content}
    </Link>
  );
}

export function Card(props: Parent & { title: string; name: string; aside?: ComponentChildren }) {
  return (
    <section class={`card ${props.name}`} aria-label={props.title}>
      <header class="card-head">
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

export function Notice({ tone, children }: Parent & { tone: Tone }) {
  return (
    <div class={`notice ${tone}`}>
      <Icon name={tone === "plain" || tone === "quiet" ? "info" : tone} />
      <div>{children}</div>
    </div>
  );
}

/** For an empty, a loading or a failed screen. Its children say what to do next. */
export function EmptyState({ icon, title, children }: Parent & { icon: IconName; title: string }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** Its content is made only while it is open. */
export function Disclosure(props: {
  summary: ComponentChildren;
  isOpen?: boolean;
  children: () => ComponentChildren;
}) {
  const [chosen, choose] = useState<boolean | null>(null);
  const isOpen = chosen ?? props.isOpen ?? false;
  return (
    <div class="disclosure">
      <button type="button" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        <Icon name="next" />
        {props.summary}
      </button>
      {isOpen && props.children()}
    </div>
  );
}

/** How many more items each press shows. */
const STEP = 200;

interface SomeProps<Item> {
  of: readonly Item[];
  /** How many are shown at first. */
  atFirst: number;
  /** In the plural. */
  noun: string;
  fromEnd?: boolean;
  children(item: Item, index: number): ComponentChildren;
}

/** A list of any length, of which only some items are in the page until the reader asks for more. */
export function Some<Item>({ of: items, atFirst, noun, fromEnd = false, children }: SomeProps<Item>) {
  const [more, setMore] = useState(0);
  const hidden = Math.max(0, items.length - atFirst - more);
  const first = fromEnd ? hidden : 0;
  const button = hidden > 0 && (
    <button type="button" class="more" onClick={() => setMore(more + STEP)}>
      Show {fromEnd ? "earlier" : "more"} {noun} ({grouped(hidden)})
    </button>
  );
  return (
    <>
      {fromEnd && button}
      {items.slice(first, first + items.length - hidden).map((item, index) => children(item, first + index))}
      {!fromEnd && button}
    </>
  );
}

/** The page of a long list that holds the item at `index`. */
export function pageAround<Item>(items: readonly Item[], index: number, size: number) {
  const first = Math.floor(Math.max(0, index) / size) * size;
  return { items, first, size, shown: items.slice(first, first + size) };
}

interface PagerProps<Item> {
  page: ReturnType<typeof pageAround<Item>>;
  noun: string;
  addressOf(item: Item): string;
}

export function Pager<Item>({ page: { items, first, size, shown }, noun, addressOf }: PagerProps<Item>) {
  if (items.length <= size) return null;
  const link = (name: string, index: number) => {
    const item = items[index];
    if (item === undefined || index === first) return <span class="button disabled">{name}</span>;
    return (
      <Link class="button" to={addressOf(item)}>
        {name}
      </Link>
    );
  };
  return (
    <div class="pager">
      <span>
        {noun} {grouped(first + 1)} to {grouped(first + shown.length)} of {grouped(items.length)}
      </span>
      {link("First", 0)}
      {link("Earlier", first - size)}
      {link("Later", first + size)}
      {link("Last", pageAround(items, items.length - 1, size).first)}
    </div>
  );
}
