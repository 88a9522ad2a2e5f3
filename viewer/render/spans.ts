// Lanes of named spans: a thread's markers under its bar, and a server's requests.

import type { Layering } from "../data/chunk";
import { lengthOf, type TrackId } from "../data/manifest";
import { formatDuration } from "../data/wording";
import { LANE_HEIGHT } from "../state/rows";
import type { Frame, Overlay } from "./frame";
import { SPAN_COLOURS } from "./palette";

const BY_KEY: Layering = { count: SPAN_COLOURS.length, layerOf: (key) => key };
/** With this many pixels to a span on average, every span is drawn apart from its neighbours. */
const PIXELS_PER_SPAN = 4;
const MIN_CAPTION_WIDTH = 30;

/** Zoomed out, a lane shows where there are any spans. */
function paintLane(frame: Frame, id: TrackId, top: number): Overlay {
  const { timeline, surface, pixels, paints, context, palette } = frame;
  const track = timeline.track(id);
  const band = { top, height: LANE_HEIGHT - 1 };
  const layers = surface.layers(BY_KEY.count);
  track.spread(pixels, BY_KEY, layers);
  for (const [key, colour] of SPAN_COLOURS.entries())
    surface.cover(band, layers[key], paints.pixel(colour));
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
        `${name}, ${formatDuration(lengthOf(item) + item.extra)}`,
        name,
        cut,
      ]);
    }
  };
}

export function paintSpans(frame: Frame, lanes: TrackId[], top: number): Overlay {
  const overlays = lanes.map((id, depth) => paintLane(frame, id, top + depth * LANE_HEIGHT));
  return () => {
    for (const overlay of overlays) overlay?.();
  };
}
