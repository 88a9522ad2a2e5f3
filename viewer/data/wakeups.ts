// Walks along wake-ups, from a thread's interval to its waker's or to the next woken thread's.

import type { Item } from "./chunk";
import { IntervalFlag, Key, type Thread, Wake } from "./manifest";
import type { Timeline } from "./timeline";

/** A thread's interval. */
export interface Place {
  thread: Thread;
  item: Item;
}

/** How many intervals a walk looks at before it gives up. */
const MAX_STEPS = 20_000;

export function isWait(item: Item): boolean {
  return item.key > Key.Preempted;
}

/** Whether the item is a wait whose wake-up lies at its end. */
export function wasWoken(item: Item, timeline: Timeline): boolean {
  const cutShort = item.flags & IntervalFlag.Cut && item.end === timeline.manifest.span.end;
  return isWait(item) && item.wake !== Wake.Unknown && !cutShort;
}

export async function placeAt(timeline: Timeline, id: number, time: number): Promise<Place | null> {
  const thread = timeline.thread(id);
  const item = await timeline.track(thread.states)?.itemAt(time);
  return item ? { thread, item } : null;
}

/** The nearest interval that passes `test`, starting with the place's own. */
export async function walk(
  timeline: Timeline,
  { thread, item: origin }: Place,
  direction: 1 | -1,
  test: (item: Item) => boolean,
): Promise<Place | null> {
  const track = timeline.track(thread.states);
  for (let step = 0; step < MAX_STEPS; step++) {
    const item = await track?.item(origin.index + step * direction);
    if (!item) break;
    if (test(item)) return { thread, item };
  }
  return null;
}

/** The wait that this interval is, or that came before it. */
export function lastWait(timeline: Timeline, place: Place): Promise<Place | null> {
  return walk(timeline, place, -1, isWait);
}

/** The wait that a wake-up at `time` ended. */
export async function waitEndingAt(timeline: Timeline, id: number, time: number) {
  const place = await placeAt(timeline, id, time);
  return place && walk(timeline, place, -1, (item) => isWait(item) && item.end <= time);
}

/** The interval in which the waker, or the parent of a new thread, was running. */
export async function wakerOf(timeline: Timeline, place: Place): Promise<Place | null> {
  const { thread } = place;
  const wait = (await lastWait(timeline, place))?.item;
  if (wait) {
    const byThread = wasWoken(wait, timeline) && wait.wake === Wake.Thread;
    return byThread && wait.other !== null ? placeAt(timeline, wait.other, wait.end) : null;
  }
  const forked = thread.born && thread.parent !== null && place.item.index < MAX_STEPS;
  return forked ? placeAt(timeline, thread.parent ?? 0, thread.span.start) : null;
}

/** Where the thread that this one wakes next gets to run. */
export async function wokenBy(timeline: Timeline, place: Place): Promise<Place | null> {
  const wakes = (item: Item) => item.key === Key.Running && item.other !== null;
  const run = (await walk(timeline, place, 1, wakes))?.item;
  if (!run || run.other === null) return null;
  const before = await placeAt(
    timeline,
    run.other,
    Math.max(run.start, timeline.thread(run.other).span.start),
  );
  const ended = (item: Item) => isWait(item) && item.other === place.thread.id;
  const wait = before && (await walk(timeline, before, 1, ended));
  return wait && ((await walk(timeline, wait, 1, (item) => item.key === Key.Running)) ?? wait);
}
