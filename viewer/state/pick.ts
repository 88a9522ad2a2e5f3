// What is at a point of the picture.

import type { Item } from "../data/chunk";
import {
  type Cause,
  Key,
  lengthOf,
  overlap,
  type Span,
  type StepPlace,
  type Thread,
  type TrackId,
} from "../data/manifest";
import { sharedCauses } from "../data/range";
import type { RequestStep } from "../data/requests";
import type { Timeline } from "../data/timeline";
import { type Place, placeAt, waitEndingAt } from "../data/wakeups";
import { BAR_HEIGHT, type BarRow, isBar, LANE_HEIGHT, type Row } from "./rows";
import type { Session } from "./session";
import { threadsAlive } from "./shares";

export type Hit =
  | { kind: "interval" | "flush" | "marker"; place: Place }
  | { kind: "request"; lane: number; item: Item }
  | { kind: "step"; step: RequestStep }
  /** Several vCPUs' causes, with the share that each gets. */
  | { kind: "shared"; causes: [Cause, number][] }
  | { kind: "cause"; cause: Cause; step: Span & StepPlace };

export interface Target {
  row: Row;
  /** The time that the pixel covers. */
  box: Span;
  hit: Hit | null;
}

/** How far off the pointer may be, in CSS pixels. */
const REACH = 2;
const MAX_CANDIDATES = 5000;

interface Aim {
  time: number;
  near: Span;
}

async function itemsNear(timeline: Timeline, id: TrackId | null, span: Span): Promise<Item[]> {
  const items: Item[] = [];
  await timeline.track(id)?.eachItem(span, (item) => items.push(item) < MAX_CANDIDATES);
  return items;
}

/** What is right under the pointer wins if it can be seen; else the longest that is near. */
function score(item: Span, { time, near }: Aim, faint: boolean): number {
  const under = item.start <= time && time < item.end;
  if (faint) return under ? Number.MIN_VALUE : 0;
  if (under && lengthOf(item) >= lengthOf(near) / 2) return Infinity;
  return 1 + Math.min(lengthOf(item), lengthOf(near));
}

function best<T>(things: T[], scoreOf: (thing: T) => number): T | null {
  const top = things.reduce<T | null>((a, b) => (a && scoreOf(a) >= scoreOf(b) ? a : b), null);
  return top && scoreOf(top) > 0 ? top : null;
}

async function bestItem(timeline: Timeline, id: TrackId | null, aim: Aim): Promise<Item | null> {
  return best(await itemsNear(timeline, id, aim.near), (item) => score(item, aim, false));
}

async function pickInterval(timeline: Timeline, row: BarRow, aim: Aim): Promise<Place | null> {
  const lists = (threadsAlive(row, aim.near) ?? []).map(async (thread) => {
    const items = await itemsNear(timeline, thread.states, aim.near);
    return items.map((item) => ({ thread, item }));
  });
  const faint = ({ key }: Item) => key === Key.Sleep || key === Key.Unknown;
  const places = (await Promise.all(lists)).flat();
  const eligible = row.kind === "thread" ? places : places.filter(({ item }) => !faint(item));
  return best(eligible, ({ item }) => score(item, aim, faint(item)));
}

/** The slowest flush whose wait or work is near. */
async function pickFlush(timeline: Timeline, thread: Thread, aim: Aim): Promise<Hit | null> {
  const later = timeline.track(thread.flushes)?.itemsAfter(aim.near.end) ?? [];
  const waiting = later.filter((item) => item.start - item.extra <= aim.near.end);
  const working = await itemsNear(timeline, thread.flushes, aim.near);
  const item = best(working.length ? working : waiting, (one) => 1 + one.extra + lengthOf(one));
  return item && { kind: "flush", place: { thread, item } };
}

async function pickCause({ timeline, requestSteps }: Session, aim: Aim): Promise<Hit | null> {
  if (requestSteps) {
    const near = requestSteps.filter((step) => overlap(step, aim.near));
    const step = best(near, (one) => score(one, aim, false));
    return step && { kind: "step", step };
  }
  const step = await bestItem(timeline, timeline.manifest.report?.path ?? null, aim);
  const causes = await sharedCauses(timeline, aim.near);
  const shared = causes.reduce((sum, [, ns]) => sum + ns, 0);
  if (shared > (step ? overlap(step, aim.near) : 0)) return { kind: "shared", causes };
  const { cause, ...place } = timeline.pathStep(step?.key ?? -1);
  return step && cause ? { kind: "cause", cause, step: { ...step, ...place } } : null;
}

async function pickPlace(timeline: Timeline, row: Row, aim: Aim): Promise<Place | null> {
  if (isBar(row)) return pickInterval(timeline, row, aim);
  if (row.kind === "cpu") {
    const turn = await bestItem(timeline, timeline.manifest.cpus[row.cpu].turns, aim);
    return turn && turn.other !== null ? placeAt(timeline, turn.other, turn.start) : null;
  }
  if (row.kind !== "interrupt") return null;
  const tick = await bestItem(timeline, timeline.manifest.interrupts[row.wake], aim);
  return tick && tick.other !== null ? waitEndingAt(timeline, tick.other, tick.start) : null;
}

/** `x` and `y` are from the plot's corner. */
export async function pick(session: Session, x: number, y: number): Promise<Target | null> {
  const { layout, scroll, timeline } = session;
  const { row, top } = layout.place(layout.indexAt(y, scroll), scroll);
  if (!row) return null;
  const around = (reach: number) => ({
    start: session.timeAt(x - reach),
    end: session.timeAt(x + reach),
  });
  const aim = { time: session.timeAt(x), near: around(REACH) };
  const target = { row, box: around(0.5) };
  if (row.kind === "path") return { ...target, hit: await pickCause(session, aim) };
  if (row.kind === "markers" || row.kind === "requests") {
    const lane = Math.min(Math.floor((y - top) / LANE_HEIGHT), row.lanes.length - 1);
    const item = await bestItem(timeline, row.lanes[lane], aim);
    if (row.kind === "requests") return { ...target, hit: item && { kind: "request", lane, item } };
    return { ...target, hit: item && { kind: "marker", place: { thread: row.thread, item } } };
  }
  if (row.kind === "thread" && y - top >= BAR_HEIGHT - 1 && row.thread.flushes !== null) {
    return { ...target, hit: await pickFlush(timeline, row.thread, aim) };
  }
  const place = await pickPlace(timeline, row, aim);
  return { ...target, hit: place && { kind: "interval", place } };
}
