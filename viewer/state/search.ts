// Which threads and markers a search finds.

import type { Process, Thread } from "../data/manifest";
import type { Timeline } from "../data/timeline";
import type { Place } from "../data/wakeups";

/** The kernel keeps this many bytes of a task's name. */
const KERNEL_NAME_BYTES = 15;
const encoder = new TextEncoder();

/** As it is compared: case and the spaces around it do not count. */
export function normalQuery(query: string): string {
  return query.trim().toLowerCase();
}

/** A name that the kernel cut also matches a query that goes on where the name ends. */
function nameMatches(name: string, query: string): boolean {
  const lower = name.toLowerCase();
  if (lower.includes(query)) return true;
  return query.startsWith(lower) && encoder.encode(name).length === KERNEL_NAME_BYTES;
}

function hasMarker({ manifest }: Timeline, thread: Thread, query: string): boolean {
  return thread.markerNames.some((index) => manifest.sources[index].toLowerCase().includes(query));
}

export function threadMatches(timeline: Timeline, thread: Thread, query: string): boolean {
  const names = [thread, ...thread.names];
  return (
    String(thread.tid) === query ||
    thread.hint?.toLowerCase().includes(query) ||
    names.some(({ name }) => nameMatches(name, query)) ||
    hasMarker(timeline, thread, query)
  );
}

/** The first marker of the threads that matches and starts after `time`. */
export async function nextMarker(
  timeline: Timeline,
  threads: Thread[],
  query: string,
  time: number,
): Promise<Place | null> {
  let first: Place | null = null;
  for (const thread of threads.filter((one) => hasMarker(timeline, one, query))) {
    for (const lane of thread.markers) {
      await timeline.track(lane).eachItem({ start: time, end: Infinity }, (item) => {
        if (first && item.start >= first.item.start) return false;
        if (item.start > time && timeline.nameOf(item).toLowerCase().includes(query))
          first = { thread, item };
        return true;
      });
    }
  }
  return first;
}

/** Whether the process matches as a whole, with all its threads. */
export function processMatches({ pid, name, command }: Process, query: string): boolean {
  return (
    String(pid) === query || [name, command].some((text) => text?.toLowerCase().includes(query))
  );
}
