// Keeps the view in the URL's fragment, so that a link or a reload shows the same picture.

import { lengthOf, type Span } from "../data/manifest";
import { idsText, parseIds, threadsIn } from "./range";
import { SORTS } from "./rows";
import type { Session } from "./session";

const FOCUS_MARGIN = 0.03;

function spanText({ start, end }: Span): string {
  return `${Math.round(start)}_${Math.round(end)}`;
}

function parseSpan(text: string): Span | null {
  const [start, end] = text.split("_").map(Number);
  return Number.isFinite(start) && Number.isFinite(end) && start <= end ? { start, end } : null;
}

export function fragmentOf(session: Session): string {
  const { choices, selection } = session;
  const range = selection?.kind === "range" ? selection : null;
  const place = session.selectedPlace;
  const marksText = (kept: boolean) =>
    session.marks
      .filter((mark) => mark.kept === kept)
      .map(spanText)
      .join(".");
  const fields = {
    t: spanText(session.camera.target),
    y: session.scroll || "",
    cause: session.cause?.id ?? "",
    [selection?.kind === "flush" ? "flush" : "interval"]: place
      ? `${place.thread.id}_${place.item.index}`
      : "",
    request: selection?.kind === "request" ? `${selection.lane}_${selection.item.index}` : "",
    range: range ? spanText(range.span) : "",
    threads: range ? idsText(range.threads) : "",
    name: range?.name ?? "",
    marks: marksText(true),
    mark: marksText(false),
    q: choices.query,
    sort: choices.sort === "tree" ? "" : choices.sort,
    idle: choices.showIdle ? 1 : "",
    pin: [...choices.pinned].join("."),
    toggle: [...choices.toggled].join("."),
    closed: [...choices.closedInSearch].join("."),
    show: idsText(choices.revealed),
    theme: session.theme ?? "",
  };
  const used = Object.entries(fields).filter(([, value]) => value !== "");
  return `#${new URLSearchParams(used.map(([name, value]) => [name, String(value)]))}`;
}

/** The focus where that is a small part of the trace, and else all of it. */
function openingView(session: Session): Span {
  const { whole } = session.camera;
  const focus = session.timeline.manifest.report?.span;
  if (!focus || lengthOf(focus) > lengthOf(whole) * 0.8) return whole;
  const margin = lengthOf(focus) * FOCUS_MARGIN;
  return { start: focus.start - margin, end: focus.end + margin };
}

/** A link may name the threads, or the first and the last row, or neither for all rows. */
function rangeThreads({ layout, timeline }: Session, list: (name: string) => string[]) {
  const named = parseIds(list("threads").join("."), timeline.manifest.threads.length);
  if (named.size) return named;
  const [first, last] = list("rows").map((id) => layout.indexOf(id));
  const rows = first === undefined || last === undefined ? [] : layout.crossed(first, last, 0);
  return threadsIn(rows, layout.rows);
}

async function restoreSelection(session: Session, list: (name: string) => string[]) {
  const span = parseSpan(list("range").join());
  session.select(
    span && {
      kind: "range",
      span,
      threads: rangeThreads(session, list),
      dragging: false,
      name: list("name").join("."),
    },
  );
  const [lane, request] = list("request").join().split("_").map(Number);
  await session.selectRequest(lane, request);
  for (const kind of ["interval", "flush"] as const) {
    const [id, index] = list(kind).join().split("_").map(Number);
    const thread = session.timeline.manifest.threads[id];
    const track =
      thread && session.timeline.track(kind === "flush" ? thread.flushes : thread.states);
    const item = await track?.item(index);
    if (item && kind === "flush") await session.selectFlush({ thread, item });
    else if (item) await session.selectInterval({ thread, item });
  }
}

/** Whatever does not parse is left at its default. */
export async function restore(session: Session, fragment: string): Promise<void> {
  const fields = new URLSearchParams(fragment.slice(1));
  const list = (name: string) => fields.get(name)?.split(".") ?? [];
  const { choices } = session;
  const sorts = Object.keys(SORTS) as (keyof typeof SORTS)[];
  choices.query = fields.get("q") ?? "";
  choices.sort = sorts.find((sort) => sort === fields.get("sort")) ?? "tree";
  choices.showIdle = fields.has("idle");
  choices.pinned = new Set(list("pin"));
  choices.toggled = new Set(list("toggle"));
  choices.revealed = parseIds(fields.get("show") ?? "", session.timeline.manifest.threads.length);
  choices.closedInSearch = new Set(list("closed"));
  session.theme = (["light", "dark"] as const).find((name) => name === fields.get("theme")) ?? null;
  session.cause = session.timeline.cause(Number(fields.get("cause") ?? -1)) ?? null;
  const marks = (name: string, kept: boolean) =>
    list(name).flatMap((text) => {
      const span = parseSpan(text);
      return span ? [{ ...span, kept }] : [];
    });
  session.marks = [...marks("marks", true), ...marks("mark", false)];
  session.camera.jumpTo(parseSpan(fields.get("t") ?? "") ?? openingView(session));
  for (const change of ["theme", "rows", "cause"] as const) session.changed(change);
  await restoreSelection(session, list);
  session.scroll = Math.round(Number(fields.get("y"))) || 0;
  session.changed("view");
}
