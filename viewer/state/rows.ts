// Which rows there are, and in what order: lanes on top, then pinned rows, then processes.

import {
  type Disk,
  Key,
  type Process,
  type Thread,
  type TrackId,
  type Wake,
} from "../data/manifest";
import type { Timeline } from "../data/timeline";
import { normalQuery, processMatches, threadMatches } from "./search";

export type RowContent =
  | { kind: "path" }
  | { kind: "cpus"; open: boolean }
  | { kind: "cpu"; cpu: number }
  | { kind: "disk"; disk: Disk }
  | { kind: "more-disks"; count: number; open: boolean }
  | { kind: "no-disk" }
  | { kind: "interrupt"; wake: Wake }
  | { kind: "process"; process: Process; threads: Thread[]; depth: number; open: boolean }
  | { kind: "thread"; thread: Thread; depth: number; member: boolean }
  | ({ kind: "markers"; thread: Thread; depth: number } & Lanes)
  | ({ kind: "requests" } & Lanes);

interface Lanes {
  lanes: TrackId[];
  /** How many more there are, while it is closed. */
  hidden: number;
  /** Null if it has no more lanes than a closed one shows. */
  open: boolean | null;
}

/** `id` names the row in the URL. */
export type Row = RowContent & { id: string; height: number };
export type BarRow = Extract<Row, { kind: "process" | "thread" }>;

export const SORTS = {
  tree: () => 0,
  cpu: (thread: Thread) => thread.ns[Key.Running],
  io: (thread: Thread) => thread.ns[Key.Blocked],
  scheduler: (thread: Thread) => thread.ns[Key.Runnable] + thread.ns[Key.Preempted],
  name: () => 0,
};

/** What the user has asked of the rows. */
export class RowChoices {
  query = "";
  sort: keyof typeof SORTS = "tree";
  showIdle = false;
  /** Rows that are the other way, open or closed, than they start. */
  toggled = new Set<string>();
  /** Processes that were closed during this search, which opens all that hold a match. */
  closedInSearch = new Set<string>();
  pinned = new Set<string>();
  /** Threads that are shown although idle or not matched. */
  revealed = new Set<number>();
}

export const BAR_HEIGHT = 22;
export const FLUSH_STRIP_HEIGHT = 12;
export const LANE_HEIGHT = 15;
const CLOSED_LANES = 3;
const MIN_LANES_HEIGHT = 20;
const MAX_OPEN_CPUS = 8;
const MAX_OPEN_DISKS = 3;

export function isBar(row: Row): row is BarRow {
  return row.kind === "process" || row.kind === "thread";
}

export function threadsOf(row: Row): Thread[] {
  if (row.kind === "process") return row.threads;
  return row.kind === "thread" ? [row.thread] : [];
}

/** A disk's lane has a part for each direction that it was used in. */
export function directionsOf({ read, written }: Disk): ("read" | "write")[] {
  if (!written) return ["read"];
  return read ? ["read", "write"] : ["write"];
}

/** Of many disks, only the busiest show until the rest are asked for. */
function diskRows(disks: Disk[], open: boolean): Row[] {
  if (!disks.length) return [{ kind: "no-disk", id: "disk", height: 20 }];
  const rows = disks.map((disk, index) => {
    const height = 4 + 20 * directionsOf(disk).length;
    return { kind: "disk" as const, disk, id: `disk${index}`, height };
  });
  if (rows.length <= MAX_OPEN_DISKS + 1) return rows;
  rows.sort((a, b) => b.disk.read + b.disk.written - a.disk.read - a.disk.written);
  const rest = rows.splice(MAX_OPEN_DISKS);
  const more: Row = { kind: "more-disks", count: rest.length, open, id: "disks", height: 20 };
  return [...rows, more, ...(open ? rest : [])];
}

function lanesOf(id: string, all: TrackId[], choices: RowChoices) {
  const open = all.length > CLOSED_LANES ? choices.toggled.has(id) : null;
  const lanes = open ? all : all.slice(0, CLOSED_LANES);
  const height = Math.max(lanes.length * LANE_HEIGHT + 2, MIN_LANES_HEIGHT);
  return { id, lanes, hidden: all.length - lanes.length, open, height };
}

export function laneRows({ manifest }: Timeline, choices: RowChoices): Row[] {
  const rows: Row[] = [];
  const requests = manifest.requests?.lanes.map(({ spans }) => spans);
  if (requests) rows.push({ kind: "requests", ...lanesOf("requests", requests, choices) });
  if (requests || manifest.report) rows.push({ kind: "path", id: "path", height: 26 });
  const many = manifest.cpus.length > MAX_OPEN_CPUS;
  const open = !many || choices.toggled.has("cpus");
  if (many) rows.push({ kind: "cpus", open, id: "cpus", height: 40 });
  for (let cpu = 0; open && cpu < manifest.cpus.length; cpu++) {
    rows.push({ kind: "cpu", cpu, id: `cpu${cpu}`, height: manifest.cpus.length > 4 ? 20 : 26 });
  }
  rows.push(...diskRows(manifest.disks, choices.toggled.has("disks")));
  for (const [wake, track] of manifest.interrupts.entries()) {
    if (track !== null) rows.push({ kind: "interrupt", wake, id: `irq${wake}`, height: 16 });
  }
  return rows;
}

/** Its bar, and under that its markers. */
function threadRows(thread: Thread, depth: number, member: boolean, choices: RowChoices): Row[] {
  const height = BAR_HEIGHT + (thread.flushes === null ? 0 : FLUSH_STRIP_HEIGHT);
  const bar: Row = { kind: "thread", thread, depth, member, id: `t${thread.id}`, height };
  if (!thread.markers.length) return [bar];
  return [
    bar,
    { kind: "markers", thread, depth, ...lanesOf(`m${thread.id}`, thread.markers, choices) },
  ];
}

function processRow(process: Process, threads: Thread[], depth: number, open: boolean): Row {
  return {
    kind: "process",
    process,
    threads,
    depth,
    open,
    id: `p${process.id}`,
    height: BAR_HEIGHT,
  };
}

export function pinnedRows(timeline: Timeline, choices: RowChoices): Row[] {
  const { threads, processes } = timeline.manifest;
  return [...choices.pinned].flatMap((id) => {
    const index = Number(id.slice(1));
    if (id[0] === "t" && threads[index]) return threadRows(threads[index], 0, false, choices);
    const process = id[0] === "p" && processes[index];
    if (!process) return [];
    const members = process.threads.map((member) => threads[member]);
    return [processRow(process, members, 0, false)];
  });
}

function sorted<T>(things: T[], sort: RowChoices["sort"], threadsIn: (thing: T) => Thread[]): T[] {
  if (sort === "tree") return things;
  const keyed = things.map((thing) => {
    const threads = threadsIn(thing);
    const weight = threads.reduce((sum, thread) => sum + SORTS[sort](thread), 0);
    return { thing, weight, name: threads[0].name };
  });
  const { compare } = new Intl.Collator("en", { numeric: true });
  keyed.sort((a, b) => b.weight - a.weight || compare(a.name, b.name));
  return keyed.map(({ thing }) => thing);
}

/** Also counts the threads that are folded away as idle. */
export function processRows(
  timeline: Timeline,
  choices: RowChoices,
): { rows: Row[]; idle: number } {
  const query = normalQuery(choices.query);
  const membersOf = (process: Process) => process.threads.map((id) => timeline.thread(id));
  const rows: Row[] = [];
  let idle = 0;
  for (const process of sorted(timeline.manifest.processes, choices.sort, membersOf)) {
    const threads = membersOf(process);
    const wholeMatch = query !== "" && processMatches(process, query);
    const wanted = (thread: Thread) =>
      query
        ? wholeMatch || threadMatches(timeline, thread, query)
        : choices.showIdle || !thread.idle;
    const shown = threads.filter((thread) => wanted(thread) || choices.revealed.has(thread.id));
    const kept = shown.length > 0 || (!query && !process.idle);
    const depth = query || choices.sort !== "tree" ? 0 : process.depth;
    if (threads.length === 1 && !process.vm) {
      if (kept) rows.push(...threadRows(threads[0], depth, false, choices));
      else idle++;
      continue;
    }
    idle += threads.length - shown.length;
    if (!kept) continue;
    const id = `p${process.id}`;
    const open = query ? !choices.closedInSearch.has(id) : process.open !== choices.toggled.has(id);
    rows.push(processRow(process, threads, depth, open));
    if (!open) continue;
    for (const thread of sorted(shown.length ? shown : threads, choices.sort, (one) => [one])) {
      rows.push(...threadRows(thread, depth + 1, true, choices));
    }
  }
  return { rows, idle };
}
