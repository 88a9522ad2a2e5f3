// What happened in a range of time: totals by state, cause and disk, and a flame graph.

import {
  type Cause,
  type Disk,
  framesOf,
  Key,
  lengthOf,
  overlap,
  PARTS_PER_BYTE,
  type Span,
  type Thread,
} from "./manifest";
import type { Timeline } from "./timeline";
import type { Track } from "./track";

export interface RangeTotals {
  /** By Key up to IoWait, counted as `whywait threads` does. */
  states: number[];
  causes: [Cause, number][];
  disks: { disk: Disk; read: number; written: number }[];
}

export interface FlameNode {
  name: string;
  ns: number;
  /** The part of `ns` in each state, by Key. */
  byKey: number[];
  children: Map<string, FlameNode>;
}

const THREADS_AT_ONCE = 8;

async function eachThread(
  threads: Thread[],
  span: Span,
  signal: AbortSignal,
  visit: (thread: Thread) => Promise<void>,
): Promise<void> {
  const queue = threads.filter((thread) => overlap(thread.span, span)).values();
  const work = async () => {
    for (const thread of queue) if (!signal.aborted) await visit(thread);
  };
  await Promise.all(Array.from({ length: THREADS_AT_ONCE }, work));
}

async function stateTotals(timeline: Timeline, threads: Thread[], span: Span, signal: AbortSignal) {
  const states = new Array(Key.IoWait + 1).fill(0);
  const parts = new Map<number, number>();
  await eachThread(threads, span, signal, async (thread) => {
    if (overlap(thread.span, span) < lengthOf(thread.span)) {
      await timeline.track(thread.states)?.addTotals(span, parts);
    } else {
      for (const [key, ns] of thread.ns.entries()) states[key] += ns;
    }
  });
  for (const [key, ns] of parts) {
    states[key === Key.Gap ? Key.Unknown : key] += ns;
    if (key === Key.IoWait) states[Key.Blocked] += ns;
  }
  return states.map(Math.round);
}

async function causeTotals(
  timeline: Timeline,
  tracks: Track[],
  span: Span,
): Promise<[Cause, number][]> {
  const byKey = new Map<number, number>();
  for (const track of tracks) await track.addTotals(span, byKey);
  const byCause = new Map<Cause, number>();
  for (const [key, ns] of byKey) {
    const { cause } = timeline.pathStep(key);
    if (cause && ns) byCause.set(cause, (byCause.get(cause) ?? 0) + ns);
  }
  for (const [cause, ns] of byCause) byCause.set(cause, Math.round(ns));
  return [...byCause].sort((a, b) => b[1] - a[1]);
}

/** Those of the moments that several vCPUs share. */
export function sharedCauses(timeline: Timeline, span: Span): Promise<[Cause, number][]> {
  const track = timeline.track(timeline.manifest.report?.sharedPath ?? null);
  return causeTotals(timeline, track ? [track] : [], span);
}

export async function diskTotals(timeline: Timeline, disk: Disk, span: Span) {
  const bytes = new Map<number, number>();
  await timeline.track(disk.bytes).addTotals(span, bytes);
  const [read, written] = [0, 1].map((key) => (bytes.get(key) ?? 0) / PARTS_PER_BYTE);
  return { disk, read, written };
}

export async function rangeTotals(
  timeline: Timeline,
  threads: Thread[],
  span: Span,
  signal: AbortSignal,
): Promise<RangeTotals> {
  const [states, causes, disks] = await Promise.all([
    stateTotals(timeline, threads, span, signal),
    causeTotals(timeline, timeline.pathTracks, span),
    Promise.all(timeline.manifest.disks.map((disk) => diskTotals(timeline, disk, span))),
  ]);
  return { states, causes, disks };
}

/** A thread's time in the span as [stack, key, ns]. Its samples divide its time on a CPU. */
async function stackTimes(timeline: Timeline, thread: Thread, span: Span, signal: AbortSignal) {
  const keyCount = Key.Gap + 1;
  const times = new Map<number, number>();
  await timeline.track(thread.states)?.eachItem(span, (item) => {
    const slot = (item.key === Key.Running ? 0 : item.stack) * keyCount + item.key;
    times.set(slot, (times.get(slot) ?? 0) + overlap(item, span));
    return !signal.aborted;
  });
  const periods = new Map<number, number>();
  let allPeriods = 0;
  await timeline.track(thread.samples)?.eachItem(span, ({ stack, extra }) => {
    periods.set(stack, (periods.get(stack) ?? 0) + extra);
    allPeriods += extra;
    return !signal.aborted;
  });
  const running = times.get(Key.Running) ?? 0;
  if (allPeriods) times.delete(Key.Running);
  for (const [stack, period] of periods) {
    times.set(stack * keyCount + Key.Running, (running * period) / allPeriods);
  }
  return [...times].map(([slot, ns]) => [Math.floor(slot / keyCount), slot % keyCount, ns]);
}

function flameNode(name: string): FlameNode {
  return { name, ns: 0, byKey: new Array(Key.Gap + 1).fill(0), children: new Map() };
}

function addStack(root: FlameNode, names: string[], key: number, ns: number): void {
  for (let node = root, depth = 0; ; depth++) {
    node.ns += ns;
    node.byKey[key] += ns;
    if (depth === names.length) return;
    const child = node.children.get(names[depth]) ?? flameNode(names[depth]);
    node.children.set(child.name, child);
    node = child;
  }
}

/** Wall-clock time by thread and stack. */
export async function rangeFlame(
  timeline: Timeline,
  threads: Thread[],
  span: Span,
  signal: AbortSignal,
): Promise<FlameNode> {
  const stacks = await timeline.stacks();
  const root = flameNode("all");
  await eachThread(threads, span, signal, async (thread) => {
    for (const [stack, key, ns] of await stackTimes(timeline, thread, span, signal)) {
      const names = stack ? [] : [key === Key.Running ? "[on CPU]" : "[no stack]"];
      for (const { name, short } of framesOf(stacks, stack)) names.push(short ?? name);
      if (ns) addStack(root, [thread.name, ...names.reverse()], key, ns);
    }
  });
  return root;
}
