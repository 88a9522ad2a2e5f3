// TLB flushes, in a strip under a vCPU's bar: the wait as a thin line, and the work as a box.

import type { Item } from "../data/chunk";
import type { Thread } from "../data/manifest";
import { spanOf, type Track } from "../data/track";
import { FLUSH_KINDS, formatDuration } from "../data/wording";
import { BAR_HEIGHT, FLUSH_STRIP_HEIGHT } from "../state/rows";
import { ALL_KEYS, type Frame, type Overlay } from "./frame";
import type { Band } from "./surface";

const PIXELS_PER_FLUSH = 4;
/** Among too many to draw, a flush that took this long is drawn all the same. */
const SLOW_PIXELS = 4;

export function flushBand(top: number): Band {
  return { top: top + BAR_HEIGHT - 1, height: FLUSH_STRIP_HEIGHT - 1 };
}

/** Those whose work comes after the view while their wait is in it. */
function stillWaiting(frame: Frame, track: Track): Item[] {
  const { end } = spanOf(frame.pixels);
  return track.itemsAfter(end).filter((item) => item.start - item.extra < end);
}

/** Null where they are too many to draw each. */
export function flushesInView(frame: Frame, thread: Thread): Item[] | null {
  const track = frame.timeline.track(thread.flushes);
  const inside = track?.itemsInView(frame.pixels, frame.pixels.count / PIXELS_PER_FLUSH);
  return track && inside ? inside.concat(stillWaiting(frame, track)) : null;
}

function drawFlush(frame: Frame, item: Item, band: Band): void {
  const { context, palette } = frame;
  const wait = { start: item.start - item.extra, end: item.start };
  const [requested, started] = frame.edges(wait);
  const [, ended] = frame.edges(item);
  context.fillStyle = palette.flush;
  context.fillRect(requested, band.top + band.height / 2 - 1, started - requested, 2);
  context.fillRect(started, band.top + 1, Math.max(ended - started, 1), band.height - 2);
  if (started - requested < 60) return;
  const text = `${FLUSH_KINDS[item.key]}: waited ${formatDuration(item.extra)}`;
  const x = Math.max(requested, 0) + 8;
  frame.tag(text, x, band.top + band.height / 2, palette.flush, started - x - 8);
}

export function paintFlushes(frame: Frame, thread: Thread, top: number): Overlay {
  const track = frame.timeline.track(thread.flushes);
  if (!track) return null;
  const band = flushBand(top);
  const all = flushesInView(frame, thread);
  if (!all) {
    const layers = frame.surface.layers(1);
    track.spread(frame.pixels, ALL_KEYS, layers);
    const colours = frame.paints.pixels(["flush"]);
    frame.surface.stack(band, layers, { full: frame.pixels.nsEach, sliver: 2, colours });
  }
  const slow = () => track.heavyItems(frame.pixels, SLOW_PIXELS).slice(0, frame.pixels.count);
  return () => {
    for (const item of all ?? [...slow(), ...stillWaiting(frame, track)])
      drawFlush(frame, item, band);
  };
}
