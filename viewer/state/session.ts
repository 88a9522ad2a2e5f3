// All that the user has chosen. Interaction changes it, and rendering shows it.

import { broadcastOf } from "../data/broadcast";
import { type Cause, lengthOf, type Span, type Thread } from "../data/manifest";
import { type Request, type RequestStep, requestAt } from "../data/requests";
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
  | ({ kind: "request" } & Request)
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
    const { start, end, extra } =
      selection.kind === "request" ? selection.item : selection.place.item;
    return { start: start - extra, end };
  }

  /** The selected interval or flush. */
  get selectedPlace(): Place | null {
    return this.selection && "place" in this.selection ? this.selection.place : null;
  }

  /** The path of the selected request, which is then shown instead of the focus's. */
  get requestSteps(): RequestStep[] | null {
    return this.selection?.kind === "request" ? this.selection.steps : null;
  }

  get pathIsLit(): boolean {
    return this.cause !== null || this.requestSteps !== null;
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

  async selectRequest(lane: number, index: number): Promise<void> {
    const request = await requestAt(this.timeline, lane, index);
    if (request) this.select({ kind: "request", ...request });
  }

  /** Gives a row to each thread on the selected request's path, and scrolls to the chief one. */
  revealRequest(): void {
    const steps = (this.requestSteps ?? []).filter(({ cause }) => cause.thread >= 0);
    steps.sort((a, b) => lengthOf(a) - lengthOf(b));
    for (const { cause } of steps) this.choices.revealed.add(cause.thread);
    this.changed("rows");
    if (steps.length) this.reveal(this.timeline.thread(steps[steps.length - 1].cause.thread));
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
    const { selectedPlace, layout } = this;
    if (!shrinks || !selectedPlace) return;
    const index = layout.indexOfThread(selectedPlace.thread);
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
    if (cause && this.requestSteps) this.select(null);
    this.cause = cause === this.cause ? null : cause;
    this.changed("cause");
    if (!this.cause) return;
    const threads = this.timeline.threadsOfCause(this.cause);
    for (const { id, idle } of threads) if (idle) this.choices.revealed.add(id);
    this.changed("rows");
    if (threads.length) this.reveal(threads[0]);
  }
}
