// Says what is under the pointer.

import { Key, lengthOf, type Manifest, type Span, type TrackId } from "../data/manifest";
import { diskTotals } from "../data/range";
import { lastWait } from "../data/wakeups";
import {
  causeLabel,
  formatDuration,
  formatMegabytes,
  formatPercent,
  STATE_NAMES,
  threadLabel,
} from "../data/wording";
import { STATE_COLOURS } from "../render/palette";
import type { Target } from "../state/pick";
import { type Row, threadsOf } from "../state/rows";
import type { Session } from "../state/session";
import {
  commandLine,
  describeFlush,
  describeInterval,
  describeMarker,
  stackList,
} from "./describe";
import { byId, type Child, element, facts, present, swatch } from "./dom";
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

async function describe(session: Session, { row, box, hit }: Target): Promise<Child[]> {
  const { timeline } = session;
  if (hit?.kind === "flush") return describeFlush(timeline, hit.place);
  if (hit?.kind === "marker") return describeMarker(timeline, hit.place);
  if (hit?.kind === "cause") {
    const { cause, thread, span } = hit;
    return [
      element("h2", "", swatch(cause.kind), causeLabel(cause)),
      facts(
        ["here", formatDuration(lengthOf(span), 4) + (thread ? `, in ${threadLabel(thread)}` : "")],
        ["in all", formatDuration(cause.ns)],
        ["chain", causeRoute(cause)],
      ),
    ];
  }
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
