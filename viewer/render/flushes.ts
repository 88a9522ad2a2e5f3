// TLB flushes, in a strip under a vCPU's bar: the wait as a thin line, and the work as a box.

import type { Item } from "../data/chunk";
import type { Thread } from "../data/manifest";
import { spanOf } from "../data/track";
import { FLUSH_KINDS, formatDuration } from "../data/wording";
import { BAR_HEIGHT, FLUSH_STRIP_HEIGHT } from "../state/rows";
import { ALL_KEYS, type Frame, type Overlay } from "./frame";
import type { Band } from "./surface";

export function flushBand(top: number): Band {
  return { top: top + BAR_HEIGHT - 1, height: FLUSH_STRIP_HEIGHT - 1 };
}

/** Includes those whose work comes after the view while their wait is in it. */
export function flushesInView(frame: Frame, thread: Thread): Item[] | null {
  const view = spanOf(frame.pixels);
  const track = frame.timeline.track(thread.flushes);
  const inside = track?.itemsInView(frame.pixels, frame.pixels.count);
  if (!track || !inside) return null;
  const later = track.itemsAfter(view.end).filter((item) => item.start - item.extra < view.end);
  return inside.concat(later);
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
  const items = flushesInView(frame, thread);
  if (items) {
    return () => {
      for (const item of items) drawFlush(frame, item, band);
    };
  }
  const layers = frame.surface.layers(1);
  track.spread(frame.pixels, ALL_KEYS, layers);
  const colours = frame.paints.pixels(["flush"]);
  frame.surface.stack(band, layers, { full: frame.pixels.nsEach, sliver: 2, colours });
  return null;
}
