// Which threads a search finds.

import type { Process, Thread } from "../data/manifest";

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

export function threadMatches(thread: Thread, query: string): boolean {
  const names = [thread, ...thread.names];
  return String(thread.tid) === query || names.some(({ name }) => nameMatches(name, query));
}

/** Whether the process matches as a whole, with all its threads. */
export function processMatches({ pid, name, command }: Process, query: string): boolean {
  return (
    String(pid) === query || [name, command].some((text) => text?.toLowerCase().includes(query))
  );
}
