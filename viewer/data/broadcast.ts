import type { Timeline } from "./timeline";
import type { Place } from "./wakeups";

/** How far from the request to look. One vCPU may be done before the next is even asked. */
const FLUSHES_BEFORE = 200;
const FLUSHES_AFTER = 10_000;

/** Every vCPU's part of the broadcast that this flush belongs to, or else the flush alone. */
export async function broadcastOf(timeline: Timeline, flush: Place): Promise<Place[]> {
  const { broadcast, start, extra } = flush.item;
  if (!broadcast) return [flush];
  const parts: Place[] = [];
  for (const thread of timeline.manifest.threads) {
    const track = timeline.track(thread.flushes);
    if (!track) continue;
    const first = Math.max(0, ((await track.itemAt(start - extra))?.index ?? 0) - FLUSHES_BEFORE);
    const from = (await track.item(first))?.start ?? 0;
    await track.eachItem({ start: from, end: Infinity }, (item) => {
      if (item.broadcast === broadcast) parts.push({ thread, item });
      return item.index < first + FLUSHES_AFTER;
    });
  }
  return parts;
}
