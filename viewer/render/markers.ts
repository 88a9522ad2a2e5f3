// A thread's markers, in a row under its bar: a line for each depth.

import { lengthOf } from "../data/manifest";
import { formatDuration } from "../data/wording";
import { MARKER_HEIGHT, type MarkerRow } from "../state/rows";
import { ALL_KEYS, type Frame, type Overlay } from "./frame";

/** With this many pixels to a span on average, every span is drawn apart from its neighbours. */
const PIXELS_PER_SPAN = 4;
const MIN_CAPTION_WIDTH = 30;

/** A lane of named spans. Zoomed out, it shows where there are any. */
export function paintSpans(frame: Frame, id: number, top: number): Overlay {
  const { timeline, surface, pixels, paints, context, palette } = frame;
  const track = timeline.track(id);
  const band = { top, height: MARKER_HEIGHT - 1 };
  const [covered] = surface.layers(1);
  track.spread(pixels, ALL_KEYS, [covered]);
  surface.cover(band, covered, paints.pixel("marker"));
  return () => {
    const all = track.itemsInView(pixels, pixels.count / PIXELS_PER_SPAN);
    for (const item of all ?? track.wideItems(pixels, MIN_CAPTION_WIDTH)) {
      const [left, right] = frame.edges(item);
      if (right - left < PIXELS_PER_SPAN) continue;
      context.fillStyle = palette.page;
      context.fillRect(Math.floor(left), band.top, 1, band.height);
      const name = timeline.nameOf(item);
      const cut = `${name.slice(0, Math.max(1, frame.lettersIn(item) - 1))}…`;
      frame.caption(item, band, palette.text, [
        `${name}, ${formatDuration(lengthOf(item))}`,
        name,
        cut,
      ]);
    }
  };
}

export function paintMarkers(frame: Frame, { lanes }: MarkerRow, top: number): Overlay {
  const overlays = lanes.map((id, depth) => paintSpans(frame, id, top + depth * MARKER_HEIGHT));
  return () => {
    for (const overlay of overlays) overlay?.();
  };
}
