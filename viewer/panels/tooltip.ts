// Says what is under the pointer.

import {
  type Cause,
  Key,
  lengthOf,
  type Manifest,
  type Span,
  type StepPlace,
  type TrackId,
} from "../data/manifest";
import { diskTotals } from "../data/range";
import type { RequestStep } from "../data/requests";
import type { Timeline } from "../data/timeline";
import { lastWait, placeAt } from "../data/wakeups";
import { formatDuration, formatMegabytes, formatPercent, STATE_NAMES } from "../data/wording";
import { STATE_COLOURS } from "../render/palette";
import type { Target } from "../state/pick";
import { type Row, threadsOf } from "../state/rows";
import type { Session } from "../state/session";
import {
  commandLine,
  describeFlush,
  describeInterval,
  describeMarker,
  describeRequest,
  stackList,
  threadFacts,
} from "./describe";
import { byId, type Child, causeSwatch, element, type Fact, facts, present, swatch } from "./dom";
import { rowTitle } from "./labels";
import { causeRoute } from "./verdict";

const MAX_FRAMES = 12;
const OFFSET = 14;

function stateTracks(manifest: Manifest, row: Row): (TrackId | null)[] {
  if (row.kind === "cpu") return [manifest.cpus[row.cpu].turns];
  if (row.kind === "cpus") return [manifest.allCpus];
  if (row.kind === "process" && row.process.sum !== null) return [row.process.sum];
  return threadsOf(row).map(({ states }) => states);
}

/** How the box under the pointer is divided, where it holds more than one thing. */
async function describeBox(session: Session, row: Row, box: Span): Promise<Child[]> {
  const { timeline } = session;
  const { manifest } = timeline;
  const length = lengthOf(box);
  if (row.kind === "disk") {
    const { read, written } = await diskTotals(timeline, row.disk, box);
    const rate = (bytes: number) => `${formatMegabytes((bytes / length) * 1e9)}/s`;
    return [facts(["read", rate(read)], ["write", rate(written)])];
  }
  const totals = new Map<number, number>();
  for (const id of stateTracks(manifest, row)) await timeline.track(id)?.addTotals(box, totals);
  const whole = length * (row.kind === "cpus" ? manifest.cpus.length : 1);
  const parts = [...totals].filter(([key, ns]) => ns > 0 && key !== Key.Sleep).sort();
  if (!parts.length) return [];
  const lines = parts.map(([key, ns]) =>
    element(
      "div",
      "",
      swatch(STATE_COLOURS[key]),
      `${formatPercent(ns / whole)} ${STATE_NAMES[key]}`,
    ),
  );
  return [element("p", "muted", `In this box of ${formatDuration(length)}:`), ...lines];
}

/** The step's own resource and code are those of its thread's interval. */
async function stepFacts(timeline: Timeline, step: Span & StepPlace): Promise<Fact[]> {
  const middle = (step.start + step.end) / 2;
  const place = step.thread < 0 ? null : await placeAt(timeline, step.thread, middle);
  const here = [formatDuration(lengthOf(step), 4), step.site].filter(Boolean).join(", ");
  return [["here", here], ...(place ? await threadFacts(timeline, place) : [])];
}

async function describeCause(timeline: Timeline, cause: Cause, step: Span & StepPlace) {
  return [
    element("h2", "", causeSwatch(cause.kind), cause.label),
    facts(
      ...(await stepFacts(timeline, step)),
      ["in all", formatDuration(cause.ns)],
      ...cause.parts.map(
        ({ words, ns }, i): Fact => [i ? "" : "of which", `${formatDuration(ns)} ${words}`],
      ),
      ["chain", causeRoute(cause)],
    ),
  ];
}

async function describeStep(timeline: Timeline, { start, end, cause }: RequestStep) {
  return [
    element("h2", "", causeSwatch(cause.kind), cause.label),
    facts(...(await stepFacts(timeline, { start, end, ...cause }))),
  ];
}

function describeShared(causes: [Cause, number][]): Child[] {
  const whole = causes.reduce((sum, [, ns]) => sum + ns, 0);
  return [
    element("h2", "", "Several vCPUs share this moment"),
    ...causes.map(([{ kind, label }, ns]) =>
      element("div", "", causeSwatch(kind), `${formatPercent(ns / whole)} ${label}`),
    ),
  ];
}

async function describe(session: Session, { row, box, hit }: Target): Promise<Child[]> {
  const { timeline } = session;
  if (hit?.kind === "flush") return describeFlush(timeline, hit.place);
  if (hit?.kind === "marker") return describeMarker(timeline, hit.place);
  if (hit?.kind === "request") return describeRequest(timeline, hit.item);
  if (hit?.kind === "step") return describeStep(timeline, hit.step);
  if (hit?.kind === "shared") return describeShared(hit.causes);
  if (hit?.kind === "cause") return describeCause(timeline, hit.cause, hit.step);
  const fillsBox = hit && hit.place.item.start <= box.start && hit.place.item.end >= box.end;
  const shares = fillsBox && row.kind !== "process" ? [] : await describeBox(session, row, box);
  if (!hit) {
    const [thread] = threadsOf(row);
    const command = thread && commandLine(timeline, thread);
    const lines = command ? [element("p", "", command), ...shares] : shares;
    return lines.length ? [element("h2", "", rowTitle(session, row)[0]), ...lines] : [];
  }
  const wait = await lastWait(timeline, hit.place);
  const { stack } = hit.place.item;
  const frames = stack > 0 && stackList(await timeline.stacks(), stack, MAX_FRAMES);
  return [...(await describeInterval(timeline, hit.place, wait?.item)), frames, ...shares];
}

export function tooltipContent(session: Session, target: Target | null): Promise<Child[]> {
  return target ? describe(session, target) : Promise.resolve([]);
}

/** Beside the point, and inside the window. No content hides it. */
export function showTooltip(content: Child[], x = 0, y = 0): void {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...present(content));
  tooltip.hidden = !content.length;
  if (tooltip.hidden) return;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = x + OFFSET + width < innerWidth ? x + OFFSET : Math.max(0, x - OFFSET - width);
  const top = y + OFFSET + height < innerHeight ? y + OFFSET : Math.max(0, y - OFFSET - height);
  tooltip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
}
