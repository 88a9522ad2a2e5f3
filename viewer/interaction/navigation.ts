// Moves the selection and the view: along wake-ups, along a thread, and to fit.

import { lengthOf, overlap, type Thread } from "../data/manifest";
import { clamp } from "../data/search";
import { isWait, lastWait, type Place, placeAt, wakerOf, walk, wokenBy } from "../data/wakeups";
import type { Actions } from "../panels/details";
import { threadsOf } from "../state/rows";
import { nextMarker, normalQuery, threadMatches } from "../state/search";
import type { Session } from "../state/session";

const FIT_MARGIN = 0.1;
/** An interval that is followed to takes at least this share of the view. */
const MIN_SHOWN_SHARE = 0.004;

export class Navigation implements Actions {
  /** Steps wait for each other, since each may have to load a chunk. */
  queue = Promise.resolve();
  /** Where `[` came from, so that `]` retraces it. */
  private trail: { from: Place; to: Place }[] = [];

  constructor(private readonly session: Session) {}

  private enqueue(move: () => Promise<void>): void {
    this.queue = this.queue.then(move).catch(this.session.timeline.store.onError);
  }

  private get selectedInterval(): Place | null {
    const { selection } = this.session;
    return selection?.kind === "interval" ? selection.place : null;
  }

  private async goTo(place: Place | null): Promise<void> {
    if (!place) return;
    await this.session.selectInterval(place);
    this.session.reveal(place.thread);
    this.bringIntoView(place);
  }

  /** With nothing selected, any step selects a first interval. */
  private step(find: (place: Place) => Promise<Place | null>): void {
    this.enqueue(async () => {
      const place = this.selectedInterval;
      await this.goTo(await (place ? find(place) : this.placeIn(this.firstThreadInSight(), null)));
    });
  }

  /** The threads that have a row of their own, in order; of a closed process, the first. */
  private listedThreads(): Thread[] {
    const rows = this.session.layout.rows.filter((row) => row.kind !== "process" || !row.open);
    return [...new Set(rows.flatMap((row) => threadsOf(row).slice(0, 1)))];
  }

  private firstThreadInSight(): Thread | undefined {
    const { layout, scroll, height } = this.session;
    return layout.visible(scroll, height).flatMap(({ row }) => threadsOf(row))[0];
  }

  /** The thread's interval in the middle of what is in view of `near`, or the nearest to that. */
  private async placeIn(thread: Thread | undefined, near: Place | null): Promise<Place | null> {
    if (!thread) return null;
    const view = this.session.camera.target;
    const { start, end } = near?.item ?? view;
    const middle = (clamp(start, view.start, view.end) + clamp(end, view.start, view.end)) / 2;
    return placeAt(
      this.session.timeline,
      thread.id,
      clamp(middle, thread.span.start, thread.span.end),
    );
  }

  /** To the same moment in the row above or below. */
  toRow(direction: 1 | -1): void {
    this.step((place) => {
      const threads = this.listedThreads();
      return this.placeIn(threads[threads.indexOf(place.thread) + direction], place);
    });
  }

  /** The pinned rows are there whatever the search. */
  private foundThreads(): Thread[] {
    const { query, pinned } = this.session.choices;
    const found = (thread: Thread) =>
      !pinned.has(`t${thread.id}`) ||
      threadMatches(this.session.timeline, thread, normalQuery(query));
    return this.listedThreads().filter(found);
  }

  /** Gives whether the search has a marker to go to. After the last comes the first. */
  private async toMarker(): Promise<boolean> {
    const { session } = this;
    const query = normalQuery(session.choices.query);
    const find = (after: number) => nextMarker(session.timeline, this.foundThreads(), query, after);
    const marker = query && ((await find(session.selectedSpan?.start ?? -1)) ?? (await find(-1)));
    if (!marker) return false;
    session.selectMarker(marker);
    session.reveal(marker.thread);
    this.fit();
    return true;
  }

  private async toThread(): Promise<void> {
    const [found, place] = [this.foundThreads(), this.selectedInterval];
    const next = place ? found.indexOf(place.thread) + 1 : 0;
    await this.goTo(await this.placeIn(found[next % found.length], null));
  }

  /** To the next marker or else thread that the search found, wherever in the trace it is. */
  toMatch(): void {
    this.enqueue(async () => {
      if (!(await this.toMarker())) await this.toThread();
    });
  }

  /** Goes to a thread that the search found, unless one is in view. */
  showMatch(): void {
    const view = this.session.camera.target;
    if (!this.foundThreads().some(({ span }) => overlap(span, view))) this.toMatch();
  }

  private bringIntoView({ item }: Place): void {
    const { camera } = this.session;
    const view = camera.target;
    const length = Math.min(lengthOf(view), (lengthOf(item) || Infinity) / MIN_SHOWN_SHARE);
    // Of a wait it is the end, with the wake-up, that must be seen.
    const time = isWait(item)
      ? item.end
      : Math.max(item.start, Math.min(item.end, (view.start + view.end) / 2));
    const margin = length * FIT_MARGIN;
    if (length < lengthOf(view) || time < view.start + margin || time > view.end - margin) {
      camera.glideTo({ start: time - length / 2, end: time + length / 2 });
    }
    this.session.changed("view");
  }

  /** Where an interrupt was the waker, the walk ends on the wait that it ended. */
  toWaker(): void {
    const { timeline } = this.session;
    this.step(async (from) => {
      const to = (await wakerOf(timeline, from)) ?? (await lastWait(timeline, from));
      if (to && !same(from, to)) this.trail.push({ from, to });
      return to;
    });
  }

  toWoken(): void {
    this.step(async (place) => {
      const last = this.trail.pop();
      if (last && same(last.to, place)) return last.from;
      this.trail = [];
      return wokenBy(this.session.timeline, place);
    });
  }

  toNeighbour(direction: 1 | -1): void {
    const { timeline } = this.session;
    this.step((place) =>
      walk(timeline, place, direction, ({ index }) => index !== place.item.index),
    );
  }

  /** To the slowest request, and from one of the slowest to the next. */
  toSlowRequest(): void {
    const { session } = this;
    const slowest = session.timeline.manifest.requests?.slowest ?? [];
    const move = () => {
      const now = session.selection?.kind === "request" ? session.selection : null;
      const rank = slowest.findIndex(
        ([lane, index]) => lane === now?.lane && index === now.item.index,
      );
      return this.toRequest(...slowest[(rank + 1) % slowest.length]);
    };
    if (slowest.length) this.enqueue(move);
  }

  async toRequest(lane: number, index: number): Promise<void> {
    await this.session.selectRequest(lane, index);
    this.session.revealRequest();
    this.fit();
  }

  fit(): void {
    const { camera, selectedSpan } = this.session;
    camera.fit(selectedSpan ?? camera.whole, FIT_MARGIN);
    this.session.changed("view");
  }

  /** A mark that is not `kept` gives way to the next; marking the same span again removes it. */
  mark(kept: boolean): void {
    const { session } = this;
    const span = session.selectedSpan;
    const again = session.marks.find(({ start, end }) => start === span?.start && end === span.end);
    session.marks = session.marks.filter((mark) => mark.kept && mark !== again);
    if (span && again?.kept !== kept)
      session.marks.push({ start: span.start, end: span.end, kept });
    session.changed("view");
  }
}

function same(a: Place, b: Place): boolean {
  return a.thread === b.thread && a.item.index === b.item.index;
}
