// An interval or a flush in words, for the tooltip and the details panel.

import type { Item } from "../data/chunk";
import {
  FlushFlag,
  framesOf,
  IntervalFlag,
  Key,
  lengthOf,
  SpanKey,
  type StackFrame,
  type Stacks,
  type Thread,
  Wake,
} from "../data/manifest";
import type { Timeline } from "../data/timeline";
import { isWait, type Place, wasWoken } from "../data/wakeups";
import {
  FLUSH_KINDS,
  FLUSH_SHAPES,
  formatDuration,
  formatTime,
  STATE_NAMES,
  threadLabel,
  WAKE_NAMES,
} from "../data/wording";
import { SPAN_COLOURS, STATE_COLOURS } from "../render/palette";
import { type Child, element, type Fact, facts, swatch } from "./dom";

const COMMAND_END = 90;

const CAVEATS: [IntervalFlag, string][] = [
  [IntervalFlag.OpenStart, "It began before the trace did."],
  [IntervalFlag.OpenEnd, "Its end was not seen."],
  [IntervalFlag.Cut, "It is cut by --from or --to."],
  [IntervalFlag.NoWakeup, "No wake-up was seen, so it includes the wait for a CPU."],
  [IntervalFlag.GuessedWaker, "The waker is a guess: an interrupt cannot be ruled out."],
];

function otherLabel(timeline: Timeline, item: Item, time: number): string | null {
  return item.other === null ? null : threadLabel(timeline.thread(item.other), time);
}

function wakerLabel(timeline: Timeline, wait: Item): string {
  if (!wasWoken(wait, timeline)) return "unknown";
  const source = timeline.nameOf(wait);
  if (wait.wake !== Wake.Thread) return `${WAKE_NAMES[wait.wake]} ${source}`.trim();
  return `${otherLabel(timeline, wait, wait.end) ?? "unknown"}${source ? `, through ${source}` : ""}`;
}

function frameLabel({ name, short = name, line }: StackFrame): string {
  return line ? `${short} (${line.replace(/.*\//, "")})` : short;
}

/** A long one keeps its two ends, and the arguments that tell it from others. */
export function commandLine(timeline: Timeline, thread: Thread): Child {
  const { command, hint } = timeline.processOf(thread) ?? {};
  if (!command) return null;
  const ends = [command.slice(0, COMMAND_END), command.slice(-COMMAND_END)];
  const middle = hint && !ends.some((end) => end.includes(hint)) ? ` … ${hint} … ` : " … ";
  const made = element("span", "", command.length > 2 * COMMAND_END ? ends.join(middle) : command);
  made.title = command;
  return made;
}

/** Whose interval it is, and what it waited on in which code. */
export async function threadFacts(timeline: Timeline, { thread, item }: Place): Promise<Fact[]> {
  const site = timeline.siteOf(item);
  const frames = item.stack && item.key !== Key.Running ? (await timeline.stacks()).frames : [];
  const own = frames[item.stack]?.own;
  return [
    ["thread", threadLabel(thread, item.start)],
    ["command", commandLine(timeline, thread)],
    ["waited on", site?.resource && `${site.resource.kind} ${site.resource.name}`],
    ["in call", site && (site.call ?? site.kind)],
    ["in code", own ? frameLabel(frames[own]) : null],
  ];
}

/** `wait` is the one that came before an interval on or for a CPU, where that is of interest. */
export async function describeInterval(
  timeline: Timeline,
  { thread, item }: Place,
  wait?: Item,
): Promise<Node[]> {
  const waited = isWait(item);
  const earlier = !waited && wait && wasWoken(wait, timeline) ? wait : null;
  const cpuRole = item.key === Key.Running ? "on" : "waited for";
  const bound = item.flags & IntervalFlag.Cut ? "at least " : "";
  const heading = `${STATE_NAMES[item.key]} for ${bound}${formatDuration(lengthOf(item), 4)}`;
  const caveats = CAVEATS.filter(([flag]) => item.flags & flag).map(([, text]) => text);
  return [
    element("h2", "", swatch(STATE_COLOURS[item.key]), heading),
    facts(
      ...(await threadFacts(timeline, { thread, item })),
      ["from", formatTime(item.start)],
      [cpuRole, !waited && item.cpu !== null && timeline.manifest.cpus[item.cpu]?.name],
      ["preempted by", item.key === Key.Preempted && otherLabel(timeline, item, item.start)],
      ["woken by", waited && item.key !== Key.Gap && wakerLabel(timeline, item)],
      [
        "woken by",
        earlier &&
          `${wakerLabel(timeline, earlier)}, ${formatDuration(item.start - earlier.end)} earlier`,
      ],
      ["first woke", item.key === Key.Running && otherLabel(timeline, item, item.end)],
    ),
    ...caveats.map((text) => element("p", "muted", text)),
  ];
}

export function describeMarker(timeline: Timeline, { thread, item }: Place): Node[] {
  const bound = item.flags & IntervalFlag.Cut ? "at least " : "";
  return [
    element("h2", "", swatch(SPAN_COLOURS[item.key]), timeline.nameOf(item)),
    facts(
      ["took", bound + formatDuration(lengthOf(item), 4)],
      ["thread", threadLabel(thread, item.start)],
      ["in the host", otherLabel(timeline, item, item.start)],
      ["from", formatTime(item.start)],
    ),
  ];
}

export function describeRequest(timeline: Timeline, item: Item): Node[] {
  const slow = item.key === SpanKey.Slow;
  const noun = timeline.manifest.requests?.noun;
  const isRequest = noun === "request";
  const heading = `A ${slow ? "slow " : ""}${noun} of ${formatDuration(lengthOf(item) + item.extra, 4)}`;
  return [
    element("h2", "", swatch(SPAN_COLOURS[item.key]), heading),
    facts(
      [isRequest ? "to" : "of", timeline.nameOf(item)],
      [isRequest ? "answered by" : "thread", otherLabel(timeline, item, item.end)],
      ["from", formatTime(item.start)],
    ),
  ];
}

export function describeFlush(timeline: Timeline, { thread, item }: Place): Node[] {
  const unmatched = item.flags & FlushFlag.Unmatched;
  return [
    element(
      "h2",
      "",
      swatch("flush"),
      `TLB flush: ${unmatched ? "kind unknown" : FLUSH_KINDS[item.key]}`,
    ),
    facts(
      ["vCPU", `${item.number}, ${threadLabel(thread, item.start)}`],
      [
        "scope",
        FLUSH_SHAPES[item.flags & FlushFlag.Shape] +
          (item.flags & FlushFlag.Startup ? ", at start-up" : ""),
      ],
      ["asked by", item.other !== thread.id && otherLabel(timeline, item, item.start)],
      ["waited", unmatched ? "unknown: its request was not seen" : formatDuration(item.extra, 4)],
      ["work", `${formatDuration(lengthOf(item), 4)}, from ${formatTime(item.start)}`],
    ),
  ];
}

/** Innermost first. Past `limit`, the kernel's frames give way to the program's own. */
export function stackList(stacks: Stacks, stack: number, limit = Infinity): HTMLElement {
  const frames = framesOf(stacks, stack);
  const user = frames.filter((frame) => !frame.kernel);
  const kernel = frames.filter((frame) => frame.kernel);
  const keptKernel = kernel.slice(0, Math.max(limit / 2, limit - user.length));
  const kept = new Set([...keptKernel, ...user.slice(0, limit - keptKernel.length)]);
  const lines = frames.flatMap((frame, i) => {
    if (!kept.has(frame)) return kept.has(frames[i - 1]) ? [element("li", "muted", "…")] : [];
    const line = element("li", frame.kernel ? "muted" : "", frameLabel(frame));
    line.title = frame.name;
    return [line];
  });
  return element("ol", "stack", ...lines);
}

export function howToRecordStacks(): HTMLElement {
  return element(
    "p",
    "muted",
    "This trace has no stacks. Record them with ",
    element("code", "", "whywait record -- COMMAND"),
    " or ",
    element("code", "", "perf record -a -g -e sched:sched_switch -e sched:sched_waking"),
  );
}
