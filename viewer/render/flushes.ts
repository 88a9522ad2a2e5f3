// TLB flushes, in a strip under a vCPU's bar: the wait as a thin line, and the work as a box.

import type { Item } from "../data/chunk";
import type { Thread } from "../data/manifest";
import { spanOf, type Track } from "../data/track";
import { formatDuration } from "../data/wording";
import { BAR_HEIGHT, FLUSH_STRIP_HEIGHT } from "../state/rows";
import { ALL_KEYS, type Frame, type Overlay } from "./frame";
import type { Band } from "./surface";

const MIN_LABELLED_WIDTH = 120;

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
  const inside = track?.itemsInView(frame.pixels, frame.pixels.count);
  return track && inside ? inside.concat(stillWaiting(frame, track)) : null;
}

export function paintFlushes(frame: Frame, thread: Thread, top: number): Overlay {
  const { timeline, surface, pixels } = frame;
  if (thread.flushes === null) return null;
  const band = flushBand(top);
  const middle = band.top + Math.floor(band.height / 2);
  const colour = frame.paints.pixel("flush");
  const waits = timeline.track(thread.flushWaits);
  const [waiting, working] = surface.layers(2);
  waits?.spread(pixels, ALL_KEYS, [waiting]);
  timeline.track(thread.flushes).spread(pixels, ALL_KEYS, [working]);
  surface.cover({ top: middle - 1, height: 2 }, waiting, colour);
  surface.cover({ top: band.top + 1, height: band.height - 2 }, working, colour);
  return () => {
    for (const wait of waits?.wideItems(pixels, MIN_LABELLED_WIDTH) ?? []) {
      const [left, right] = frame.edges(wait);
      const x = Math.max(left, 0) + 8;
      const longest = formatDuration(wait.extra);
      const text =
        wait.number === 1
          ? `a flush waits ${longest}`
          : `${wait.number} flushes wait, up to ${longest} each`;
      frame.tag(text, x, middle, frame.palette.flush, right - x - 4);
    }
  };
}
