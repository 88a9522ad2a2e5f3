// A server's requests, each with its own path of causes.

import type { Item } from "./chunk";
import { overlap, type RequestCause, RequestFlag, type Span } from "./manifest";
import type { Timeline } from "./timeline";

export interface RequestStep extends Span {
  cause: RequestCause;
}

export interface Request {
  lane: number;
  item: Item;
  /** In order; null if the page does not hold its path. */
  steps: RequestStep[] | null;
}

export async function requestAt(
  timeline: Timeline,
  lane: number,
  index: number,
): Promise<Request | null> {
  const { requests } = timeline.manifest;
  const tracks = requests?.lanes[lane];
  const item = tracks && (await timeline.track(tracks.spans).item(index));
  if (!item) return null;
  if (!(item.flags & RequestFlag.HasPath)) return { lane, item, steps: null };
  const steps: RequestStep[] = [];
  await timeline.track(tracks.paths)?.eachItem(item, ({ start, end, key }) => {
    if (overlap({ start, end }, item)) steps.push({ start, end, cause: requests.causes[key] });
    return true;
  });
  return { lane, item, steps };
}

/** Its time by cause, largest first. */
export function requestTotals(steps: RequestStep[]): [RequestCause, number][] {
  const totals = new Map<string, [RequestCause, number]>();
  for (const { start, end, cause } of steps) {
    const words = `${cause.label} ${cause.code} ${cause.site}`;
    const [first, ns] = totals.get(words) ?? [cause, 0];
    totals.set(words, [first, ns + end - start]);
  }
  return [...totals.values()].sort((a, b) => b[1] - a[1]);
}
