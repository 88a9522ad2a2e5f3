// What src/present/timeline/manifest.c writes. Times are nanoseconds from the trace's start.

export interface Span {
  start: number;
  end: number;
}

/** What a thread's time counts under; the same numbers as in the C code's track.h. */
export enum Key {
  Running,
  Runnable,
  Preempted,
  Sleep,
  Blocked,
  Unknown,
  IoWait,
  Gap,
}

export enum Wake {
  Unknown,
  Thread,
  Disk,
  Timer,
  Network,
  Interrupt,
}

export enum IntervalFlag {
  OpenStart = 1,
  OpenEnd = 2,
  NoWakeup = 8,
  GuessedWaker = 32,
  Cut = 64,
}

export enum FlushFlag {
  Shape = 3,
  Startup = 4,
  Unmatched = 8,
}

export type TrackId = number;

export interface Level {
  /** The longest box that merges several items; 0 for the items themselves. */
  resolution: number;
  chunk: number;
  perChunk: number;
  count: number;
  /** Where each chunk starts, and where the last one ends. */
  bounds: number[];
}

export interface Thread {
  id: number;
  tid: number;
  parent: number | null;
  name: string;
  names: { since: number; name: string }[];
  span: Span;
  /** By Key up to IoWait, which here is a part of Blocked. */
  ns: number[];
  born: boolean;
  idle: boolean;
  inFocus: boolean;
  role: "vCPU" | "device" | null;
  /** The one whose TLB it flushes. */
  vcpu: number | null;
  states: TrackId | null;
  flushes: TrackId | null;
  /** When any of its flushes was waiting; `number` is how many, and `extra` the longest wait. */
  flushWaits: TrackId | null;
  samples: TrackId | null;
  /** Where siblings have its name: the function in which it waited longest. */
  hint?: string;
  /** It is from a guest's own trace. */
  inGuest?: true;
  /** One for each depth. Those of a guest's thread are its waits for the host's thread `other`. */
  markers: TrackId[];
  /** Indexes of the sources. */
  markerNames: number[];
}

export interface Process {
  id: number;
  pid: number;
  vm: string | null;
  name: string;
  /** The arguments that tell it from others of its name. */
  hint: string | null;
  /** Its command line, where that was recorded. */
  command: string | null;
  threads: number[];
  span: Span;
  depth: number;
  idle: boolean;
  open: boolean;
  sum: TrackId | null;
}

/** A kind of cause, from the table in src/present/legend.c. */
export interface CauseKind {
  name: string;
  /** Its colour on each background. */
  light: string;
  dark: string;
}

export interface Explanation {
  kind: string;
  name: string;
  /** The two in words. */
  label: string;
}

export interface Cause extends Explanation {
  id: number;
  ns: number;
  chain: string[];
  function: string | null;
  /** Its largest parts by resource and code, in words. */
  parts: { words: string; ns: number }[];
}

/** Where a step of a path is. */
export interface StepPlace {
  /** That its cause held up; -1 for none. */
  thread: number;
  /** The wait that says most, as a phrase: "for fsync of a.db", "during a wait for a lock". */
  site: string | null;
}

export interface RequestCause extends Explanation, StepPlace {
  /** That waited. */
  code: string | null;
}

/** Of a marker or a request. */
export enum SpanKey {
  Plain,
  Slow,
  Stolen,
}

export enum RequestFlag {
  HasPath = 1,
}

/** A request's `source` is its endpoint, and `other` the thread that answered. */
export interface Requests {
  count: number;
  /** What they are called, since they may be markers or bursts of work. */
  noun: string;
  plural: string;
  /** Whether the first lane holds the one that the page opens on. */
  hasChosen: boolean;
  /** Those of slow requests come first. `paths` has their steps, keyed by `causes`. */
  lanes: { spans: TrackId; paths: TrackId | null }[];
  causes: RequestCause[];
  /** The slowest first. */
  slowest: [lane: number, index: number][];
}

export interface Report {
  verdict: string;
  focus: string;
  span: Span;
  elapsed: number;
  causes: Cause[];
  notes: string[];
  path: TrackId;
  /** Boxes for the stretches that several vCPUs share, which `path` leaves out. */
  sharedPath: TrackId | null;
  /** What each key of those two stands for. */
  pathKeys: ({ cause: number; ns: number } & StepPlace)[];
}

/** What a disk's track counts in. */
export const PARTS_PER_BYTE = 256;

export interface Disk {
  name: string;
  bytes: TrackId;
  read: number;
  written: number;
}

/** What a thread asked the kernel for. */
export interface WaitSite {
  kind: string;
  call: string | null;
  resource: { kind: string; name: string } | null;
}

export interface Manifest {
  title: string;
  span: Span;
  has: Record<"blockEvents" | "stacks" | "iowait" | "allTasks", boolean>;
  /** The window and the losses, which are never folded away. */
  caveats: string[];
  warnings: string[];
  kinds: CauseKind[];
  report: Report | null;
  requests: Requests | null;
  threads: Thread[];
  processes: Process[];
  overview: TrackId;
  cpus: { name: string; turns: TrackId; gaps: TrackId | null }[];
  allCpus: TrackId | null;
  /** Losses of no known CPU. */
  gapsAnywhere: TrackId | null;
  disks: Disk[];
  /** By Wake. */
  interrupts: (TrackId | null)[];
  /** The names that items carry. */
  sources: string[];
  /** By an interval's `number`; 0 is unknown. */
  sites: WaitSite[];
  tracks: Level[][];
}

/** A stack's innermost frame. */
export interface StackFrame {
  name: string;
  caller: number;
  kernel?: true;
  /** Of a long name. */
  short?: string;
  /** "file:line". */
  line?: string;
  /** Of a wait's stack: the part that ends in the program's own code. */
  own?: number;
}

/** A tree by stack id; 0 is no stack. */
export interface Stacks {
  frames: StackFrame[];
}

/** Innermost first. */
export function framesOf(stacks: Stacks, stack: number): StackFrame[] {
  const frames = [];
  for (let id = stack; id; id = stacks.frames[id].caller) frames.push(stacks.frames[id]);
  return frames;
}

export function lengthOf(span: Span): number {
  return span.end - span.start;
}

export function overlap(a: Span, b: Span): number {
  return Math.max(0, Math.min(a.end, b.end) - Math.max(a.start, b.start));
}

export function nameAt(thread: Thread, time: number): string {
  let name = thread.names[0]?.name ?? thread.name;
  for (const naming of thread.names) if (naming.since <= time) name = naming.name;
  return name;
}
