// The bars of processes and threads.

import { IntervalFlag, Key, overlap, type Span, type Thread } from "../data/manifest";
import { formatDuration, STATE_NAMES, shortResourceName } from "../data/wording";
import { BAR_HEIGHT, type BarRow, threadsOf } from "../state/rows";
import { spreadStates } from "../state/shares";
import { paintFlushes } from "./flushes";
import {
  BY_STATE,
  type Frame,
  GAP_LAYER,
  type Overlay,
  STACKED_STATES,
  UNKNOWN_LAYER,
} from "./frame";
import { inkOn, STATE_COLOURS } from "./palette";
import { tintBar } from "./path";
import type { Band } from "./surface";

const MIN_CAPTION_WIDTH = 44;
const MIN_NAMED_WIDTH = 30;
const DIMMING = 0.8;

export function barBand(top: number): Band {
  return { top: top + 2, height: BAR_HEIGHT - 4 };
}

/** Leaves out those that would run into `taken`, the places of the bar's names. */
function captionIntervals(frame: Frame, thread: Thread, band: Band, taken: number[][]): void {
  const { palette, session } = frame;
  const items = frame.timeline.track(thread.states)?.wideItems(frame.pixels, MIN_CAPTION_WIDTH);
  for (const item of items ?? []) {
    if (item.key === Key.Unknown || item.key === Key.Gap) continue;
    const [left, right] = frame.edges(item);
    const covered = taken.filter(
      ([from, to]) => from < Math.min(right, Math.max(left, 0) + 150) && to > left,
    );
    const start = covered.length ? session.timeAt(covered[covered.length - 1][1]) : item.start;
    const length =
      (item.flags & IntervalFlag.Cut ? "≥ " : "") + formatDuration(item.end - item.start);
    const ink = item.key === Key.Sleep ? palette.muted : inkOn(palette[STATE_COLOURS[item.key]]);
    const state = `${STATE_NAMES[item.key]} ${length}`;
    const resource = frame.timeline.siteOf(item)?.resource;
    const named = resource ? [resource.name, shortResourceName(resource)] : [];
    frame.caption({ start, end: item.end }, band, ink, [
      ...named.map((name) => `${state}, on ${name}`),
      state,
      length,
    ]);
  }
}

/** A new bar begins at each new name, and carries it. Gives the places that the names take. */
function markNames(frame: Frame, thread: Thread, life: Span, band: Band): number[][] {
  const { context, palette, session } = frame;
  const taken = [];
  let free = Math.max(0, session.xOf(life.start) + 4);
  for (const [index, { since, name }] of thread.names.entries()) {
    const end = thread.names[index + 1]?.since ?? life.end;
    const span = { start: index ? since : life.start, end };
    if (!overlap(span, session.camera.view)) continue;
    const [left, right] = frame.edges(span);
    const begins = index > 0 && left >= free;
    if (begins) {
      context.fillStyle = palette.page;
      context.fillRect(left - 2, band.top, 2, band.height);
      context.fillStyle = palette.text;
      context.fillRect(left, band.top - 1, 1, band.height + 2);
      free = left + 4;
    }
    // The gutter has the last name, so its bar needs it only to tell it from the one before.
    const x = Math.max(left, 0) + 3;
    const needed = index < thread.names.length - 1 || taken.length > 0;
    if (right - x < MIN_NAMED_WIDTH || !needed) continue;
    const width = frame.tag(name, x, band.top + band.height / 2, palette.text, right - x - 3);
    if (width) taken.push([x, x + width]);
  }
  return taken;
}

/** Short lives, such as a boot's, are named beside their bars: the gutter is far away. */
function nameBeside(frame: Frame, name: string, life: Span, band: Band): void {
  const [left, right] = frame.edges(life);
  if (left < 200 || left > frame.surface.width || right - left > 150) return;
  const { context } = frame;
  context.fillStyle = frame.palette.muted;
  context.textAlign = "right";
  context.fillText(name, left - 6, band.top + band.height / 2 + 0.5);
  context.textAlign = "left";
}

export function paintBar(frame: Frame, row: BarRow, top: number): Overlay {
  const { surface, paints, pixels, session } = frame;
  const band = barBand(top);
  const life = row.kind === "thread" ? row.thread.span : row.process.span;
  const [left, right] = frame.edges(life);
  surface.fill(left, right, band, paints.pixel("sleep", session.pathIsLit ? 0.4 : 0));

  const lit = tintBar(frame, row, band);
  const layers = surface.layers(BY_STATE.count);
  spreadStates(frame.timeline, row, pixels, BY_STATE, layers);
  if (row.kind === "thread") {
    surface.hatch(band, layers[UNKNOWN_LAYER], pixels.nsEach / 2, paints.pixel("unknown", 0.45));
  }
  surface.hatch(band, layers[GAP_LAYER], 0, paints.pixel("muted"));
  surface.stack(band, layers.slice(0, STACKED_STATES.length), {
    full: pixels.nsEach,
    sliver: 2,
    colours: paints.pixels(STACKED_STATES),
    dimmed: session.pathIsLit ? paints.pixels(STACKED_STATES, DIMMING) : undefined,
    lit,
  });
  const flushes = row.kind === "thread" ? paintFlushes(frame, row.thread, top) : null;

  return () => {
    flushes?.();
    const [thread] = threadsOf(row);
    if (row.kind === "process" && row.process.vm) return;
    nameBeside(frame, thread.name, life, band);
    const taken = markNames(frame, thread, life, band);
    if (row.kind === "thread" && !session.pathIsLit) captionIntervals(frame, thread, band, taken);
  };
}
