// Which tracks a bar is drawn from.

import type { Layering, Pixels } from "../data/chunk";
import { overlap, type Span, type Thread } from "../data/manifest";
import type { Timeline } from "../data/timeline";
import { spanOf } from "../data/track";
import { type BarRow, threadsOf } from "./rows";

/** More threads than this are never added up one by one. */
const MAX_ADDED_THREADS = 64;

/** The row's threads that are alive in `span`; null if they are too many to look at each. */
export function threadsAlive(row: BarRow, span: Span): Thread[] | null {
  const alive = [];
  for (const thread of threadsOf(row)) {
    if (overlap(thread.span, span) && alive.push(thread) > MAX_ADDED_THREADS) return null;
  }
  return alive;
}

/** A process's precomputed sum serves while it is fine enough, or there is no other way. */
export function spreadStates(
  timeline: Timeline,
  row: BarRow,
  pixels: Pixels,
  layering: Layering,
  layers: Float64Array[],
): void {
  const sum = row.kind === "process" ? timeline.track(row.process.sum) : null;
  const sharp = sum && sum.finestResolution <= pixels.nsEach;
  const threads = sharp ? null : threadsAlive(row, spanOf(pixels));
  const tracks = threads?.map((thread) => timeline.track(thread.states)) ?? [sum];
  for (const track of tracks) track?.spread(pixels, layering, layers);
}
