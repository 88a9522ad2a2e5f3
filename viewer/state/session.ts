// All that the user has chosen. Interaction changes it, and rendering shows it.

import { broadcastOf } from "../data/broadcast";
import type { Cause, Span, Thread } from "../data/manifest";
import type { Timeline } from "../data/timeline";
import { lastWait, type Place } from "../data/wakeups";
import { Camera } from "./camera";
import { Layout } from "./layout";
import type { Range } from "./range";
import { RowChoices } from "./rows";
import { normalQuery } from "./search";

export type Selection =
  | { kind: "interval"; place: Place; wait: Place | null }
  | { kind: "flush"; place: Place; parts: Place[] }
  | Range;

export interface Mark extends Span {
  kept: boolean;
}

export type Theme = "light" | "dark";
export type Change = "view" | "rows" | "selection" | "cause" | "theme" | "hover" | "panel";

const SCROLL_MARGIN = 24;

function toggle(set: Set<string>, id: string): void {
  if (!set.delete(id)) set.add(id);
}

export class Session {
  readonly camera: Camera;
  readonly choices = new RowChoices();
  layout: Layout;
  /** The size of the plot, and how far its rows are scrolled, in CSS pixels. */
  width = 1;
  height = 1;
  scroll = 0;
  selection: Selection | null = null;
  hover: Place | null = null;
  cause: Cause | null = null;
  marks: Mark[] = [];
  /** Null follows the system. */
  theme: Theme | null = null;
  private readonly listeners: ((change: Change) => void)[] = [];

  constructor(readonly timeline: Timeline) {
    this.camera = new Camera(timeline.manifest.span);
    this.layout = new Layout(timeline, this.choices, this.height);
  }

  listen(listener: (change: Change) => void): void {
    this.listeners.push(listener);
  }

  changed(change: Change): void {
    if (change === "rows") this.layout = new Layout(this.timeline, this.choices, this.height);
    this.scroll = Math.max(0, Math.min(this.scroll, this.layout.height - this.height));
    for (const listener of this.listeners) listener(change);
  }

  timeAt(x: number): number {
    const { start, end } = this.camera.view;
    return start + (x / this.width) * (end - start);
  }

  xOf(time: number): number {
    const { start, end } = this.camera.view;
    return ((time - start) / (end - start)) * this.width;
  }

  get selectedSpan(): Span | null {
    const { selection } = this;
    if (!selection || selection.kind === "range") return selection?.span ?? null;
    const { start, end, extra } = selection.place.item;
    return { start: start - extra, end };
  }

  select(selection: Selection | null): void {
    this.selection = selection;
    this.changed("selection");
  }

  async selectInterval(place: Place): Promise<void> {
    this.select({ kind: "interval", place, wait: await lastWait(this.timeline, place) });
  }

  selectMarker({ thread, item }: Place): void {
    const span = { start: item.start, end: item.end };
    const name = this.timeline.nameOf(item);
    this.select({ kind: "range", span, threads: new Set([thread.id]), dragging: false, name });
  }

  async selectFlush(place: Place): Promise<void> {
    this.select({ kind: "flush", place, parts: await broadcastOf(this.timeline, place) });
  }

  /** The details panel takes room from the rows, but must not hide the one that it is about. */
  resize(width: number, height: number): void {
    if (width === this.width && height === this.height) return;
    const shrinks = height < this.height;
    [this.width, this.height] = [width, height];
    this.changed("rows");
    const { selection, layout } = this;
    if (!shrinks || !selection || selection.kind === "range") return;
    const index = layout.indexOfThread(selection.place.thread);
    if (index === undefined) return;
    const { top, row, fixed } = layout.place(index, this.scroll);
    if (!fixed) this.scroll += Math.max(0, top + row.height + SCROLL_MARGIN - height);
    this.changed("view");
  }

  /** Changes which rows there are, or their order, and starts again from the top. */
  rearrange(change: Partial<Pick<RowChoices, "query" | "sort" | "showIdle">>): void {
    const { choices } = this;
    Object.assign(choices, change);
    choices.revealed.clear();
    if ("query" in change) choices.closedInSearch.clear();
    this.scroll = 0;
    this.changed("rows");
  }

  togglePin(id: string): void {
    toggle(this.choices.pinned, id);
    this.changed("rows");
  }

  toggleOpen(id: string): void {
    const { choices } = this;
    const inSearch = /^p\d/.test(id) && normalQuery(choices.query) !== "";
    toggle(inSearch ? choices.closedInSearch : choices.toggled, id);
    this.changed("rows");
  }

  /** Gives the thread a row of its own, and scrolls to it. */
  reveal(thread: Thread): void {
    const id = `t${thread.id}`;
    if (this.layout.indexOf(id) === undefined) {
      this.choices.revealed.add(thread.id);
      this.changed("rows");
    }
    if (this.layout.indexOf(id) === undefined) {
      this.toggleOpen(`p${this.timeline.processOf(thread)?.id}`);
    }
    const index = this.layout.indexOf(id);
    if (index === undefined) return;
    const { top, row, fixed } = this.layout.place(index, this.scroll);
    if (!fixed && (top < this.layout.fixedHeight || top + row.height > this.height)) {
      this.scroll += Math.round(top - (this.layout.fixedHeight + this.height - row.height) / 2);
    }
    this.changed("view");
  }

  /** Lights up a cause's path, or puts it out if it is lit. */
  light(cause: Cause | null): void {
    this.cause = cause === this.cause ? null : cause;
    this.changed("cause");
    if (!this.cause) return;
    const threads = [...this.timeline.threadsOfCause(this.cause)].filter((id) => id >= 0);
    for (const id of threads) if (this.timeline.thread(id).idle) this.choices.revealed.add(id);
    this.changed("rows");
    const weight = (id: number) => this.layout.indexOfThread(this.timeline.thread(id)) ?? Infinity;
    const [first] = threads.sort((a, b) => weight(a) - weight(b));
    if (first !== undefined) this.reveal(this.timeline.thread(first));
  }
}
