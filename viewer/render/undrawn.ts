// Marks what a row could not draw for want of a chunk, so that it never passes for sleep or idleness.

import type { Span } from "../data/manifest";
import type { Frame, Overlay } from "./frame";
import type { Band } from "./surface";

/** In order, with those that touch joined. */
function joined(spans: Span[]): Span[] {
  const all: Span[] = [];
  for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
    const last = all[all.length - 1];
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else all.push({ start, end });
  }
  return all;
}

/** Blanks and dots the time that the tracks left out since the last call. */
export function paintUndrawn(frame: Frame, band: Band): Overlay {
  const { surface, paints, palette } = frame;
  const spans = joined(frame.timeline.store.takeUndrawn());
  if (!spans.length) return null;
  for (const span of spans) {
    surface.fill(...frame.edges(span), band, paints.pixel("page"));
    surface.dot(...frame.edges(span), band, paints.pixel("unknown"));
  }
  return () => {
    for (const [left, right] of spans.map((span) => frame.edges(span))) {
      const x = (Math.max(left, 0) + right) / 2 - 30;
      frame.tag("not loaded", x, band.top + band.height / 2, palette.muted, right - x);
    }
  };
}
