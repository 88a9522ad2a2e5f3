// The head of the page: the report's verdict, and its causes to click on.

import { type Cause, Key, type Report, type Thread } from "../data/manifest";
import { formatDuration, formatPercent } from "../data/wording";
import { SHOWN_BY_STATE } from "../render/path";
import type { Session } from "../state/session";
import { button, byId, causeSwatch, element, swatch } from "./dom";

/** Estimates, in CSS pixels. */
const LETTER_WIDTH = 7;
const CHIP_FRAME_WIDTH = 150;
const LIST_WIDTH = 120;
const MAX_LISTED = 200;
const MIN_CHIP_SHARE = 0.01;

export function causeRoute(cause: Cause): string {
  const waited = cause.function ? ` in ${cause.function}` : "";
  return cause.chain.join(" → ") + waited;
}

function amount(cause: Cause, report: Report): string {
  return `${formatDuration(cause.ns)} · ${formatPercent(cause.ns / report.elapsed)}`;
}

function chip(session: Session, cause: Cause, report: Report): HTMLElement {
  const share = element("b", "", amount(cause, report));
  const label = element("span", "", cause.label);
  const made = button("", () => session.light(cause), causeSwatch(cause.kind), label, share);
  made.title = `${cause.label}: ${causeRoute(cause)}\nClick to light up its path.`;
  made.dataset.cause = String(cause.id);
  made.setAttribute("aria-pressed", String(cause === session.cause));
  return made;
}

function otherCauses(session: Session, causes: Cause[], report: Report): HTMLElement {
  const list = element("select", "", new Option("More…"));
  for (const cause of causes.slice(0, MAX_LISTED))
    list.add(new Option(`${cause.label}: ${amount(cause, report)}`));
  list.style.width = "7em";
  list.ariaLabel = "Smaller causes";
  list.addEventListener("change", () => session.light(causes[list.selectedIndex - 1]));
  return list;
}

function showCauses(session: Session, report: Report): void {
  let room = innerWidth - LIST_WIDTH;
  const fitting = report.causes.filter((cause, rank) => {
    room -= cause.label.length * LETTER_WIDTH + CHIP_FRAME_WIDTH;
    return rank === 0 || (room > 0 && cause.ns >= report.causes[0].ns * MIN_CHIP_SHARE);
  });
  const large = (cause: Cause) => cause === session.cause || fitting.includes(cause);
  const others = report.causes.filter((cause) => !large(cause));
  const chips = report.causes.filter(large).map((cause) => chip(session, cause, report));
  if (others.length) chips.push(otherCauses(session, others, report));
  byId("causes").replaceChildren(...chips);
}

/** With no focus there are no causes, but the extremes show where to begin. */
function showExtremes(session: Session): void {
  const measures: [string, string, (thread: Thread) => number][] = [
    ["running", "most on CPU", ({ ns }) => ns[Key.Running]],
    ["io", "longest in I/O", ({ ns }) => ns[Key.IoWait]],
    ["blocked", "longest blocked", ({ ns }) => ns[Key.Blocked] - ns[Key.IoWait]],
    ["scheduler", "longest wait for a CPU", ({ ns }) => ns[Key.Runnable] + ns[Key.Preempted]],
  ];
  const { threads } = session.timeline.manifest;
  for (const [colour, what, measure] of threads.length ? measures : []) {
    const thread = threads.reduce((a, b) => (measure(b) > measure(a) ? b : a));
    if (!measure(thread)) continue;
    const time = element("b", "", formatDuration(measure(thread)));
    const show = () => session.reveal(thread);
    byId("causes").append(button("", show, swatch(colour), `${what}: ${thread.name}`, time));
  }
}

function showNotes(caveats: string[], remarks: string[]): void {
  if (caveats.length) byId("notes").append(element("p", "caveats", caveats.join(" ")));
  const notes = remarks.filter((note) => !caveats.includes(note));
  if (!notes.length) return;
  const more = notes.length > 1 ? ` (and ${notes.length - 1} more)` : "";
  const all = notes.map((note) => element("p", "", note));
  byId("notes").append(element("details", "", element("summary", "", notes[0] + more), ...all));
}

function showTintLegend(report: Report): void {
  const tinted = report.causes.find(
    ({ kind }) => kind !== "disk" && !SHOWN_BY_STATE.includes(kind),
  );
  if (!tinted || tinted.ns < report.elapsed * MIN_CHIP_SHARE) return;
  const sample = causeSwatch(tinted.kind);
  sample.style.opacity = "0.4";
  byId("tint-legend").replaceChildren(sample, "asleep, tinted by its cause");
}

export function showVerdict(session: Session): void {
  const { title, report, caveats, warnings, threads, span } = session.timeline.manifest;
  document.title = `${title} – whywait`;
  byId("title").textContent = title;
  byId("flush-legend").hidden = threads.every(({ flushes }) => flushes === null);
  if (!report) {
    byId("verdict").textContent = `The whole system, for ${formatDuration(span.end - span.start)}.`;
    showExtremes(session);
    showNotes(caveats, [
      ...warnings,
      "The trace names no command. For one program's causes, add --focus NAME.",
    ]);
    return;
  }
  byId("verdict").textContent = report.verdict;
  showNotes(caveats, [...report.notes, ...warnings]);
  showTintLegend(report);
  showCauses(session, report);
  addEventListener("resize", () => showCauses(session, report));
  session.listen((change) => change === "cause" && showCauses(session, report));
}
