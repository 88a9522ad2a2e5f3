// A selected range holds its threads, whatever then happens to the rows.

import type { Span, Thread } from "../data/manifest";
import { type Row, threadsOf } from "./rows";

export interface Range {
  kind: "range";
  span: Span;
  /** Their ids. */
  threads: Set<number>;
  dragging: boolean;
  /** Of the marker that it was made from. */
  name?: string;
}

function countedBy(row: Row): Thread[] {
  return row.kind === "markers" ? [row.thread] : threadsOf(row);
}

/** The threads of the bars among `rows`, or of all `shown` if there is no bar among them. */
export function threadsIn(rows: Row[], shown: Row[]): Set<number> {
  const crossed = rows.flatMap(countedBy);
  return new Set((crossed.length ? crossed : shown.flatMap(threadsOf)).map(({ id }) => id));
}

/** How much of the row's bar the range counts. An open process leaves a part to its threads' rows. */
export function coverage(row: Row, threads: Set<number>): "all" | "some" | "none" {
  const members = countedBy(row);
  const counted = members.filter(({ id }) => threads.has(id)).length;
  if (counted === 0) return "none";
  if (counted === members.length) return "all";
  return row.kind === "process" && row.open ? "none" : "some";
}

/** "3-5.9" for 3, 4, 5 and 9, since a range may hold thousands of threads. */
export function idsText(ids: Set<number>): string {
  const firsts = [...ids].filter((id) => !ids.has(id - 1)).sort((a, b) => a - b);
  const runs = firsts.map((first) => {
    let last = first;
    while (ids.has(last + 1)) last++;
    return last > first ? `${first}-${last}` : `${first}`;
  });
  return runs.join(".");
}

/** Leaves out what does not parse, and ids from `count` up. */
export function parseIds(text: string, count: number): Set<number> {
  const ids = new Set<number>();
  for (const run of text.split(".")) {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(run) ?? [];
    for (let id = Number(first); id <= Math.min(Number(last), count - 1); id++) ids.add(id);
  }
  return ids;
}
