// One frame of the main picture.

import type { Span } from "../data/manifest";
import type { Request } from "../data/requests";
import type { Place } from "../data/wakeups";
import type { Placed } from "../state/layout";
import { coverage, type Range } from "../state/range";
import { isBar, LANE_HEIGHT } from "../state/rows";
import { type Arrow, drawArrows } from "./arrows";
import { ticksOf } from "./axis";
import { barBand, paintBar } from "./bars";
import { flushBand } from "./flushes";
import type { Frame, Overlay } from "./frame";
import { paintAllCpus, paintCpu, paintDisk, paintInterrupts } from "./lanes";
import { paintPath } from "./path";
import { paintSpans } from "./spans";
import type { Band } from "./surface";
import { paintUndrawn } from "./undrawn";

const RANGE_ALPHA = 0.18;
const MARK_ALPHA = 0.08;

function paintRow(frame: Frame, { row, top }: Placed): Overlay {
  const band = { top: top + 2, height: row.height - 4 };
  switch (row.kind) {
    case "path":
      return paintPath(frame, row, band);
    case "cpus":
      return paintAllCpus(frame, band);
    case "cpu":
      return paintCpu(frame, row.cpu, band);
    case "disk":
      return paintDisk(frame, row.disk, band);
    case "more-disks":
    case "no-disk":
      return null;
    case "interrupt":
      return paintInterrupts(frame, row.wake, band);
    case "markers":
    case "requests":
      return paintSpans(frame, row.lanes, top);
    default:
      return paintBar(frame, row, top);
  }
}

function paintBackground(frame: Frame, band: Band): void {
  const { surface, paints, session } = frame;
  surface.fill(0, surface.width, band, paints.pixel("page"));
  for (const time of ticksOf(session).times) {
    const x = Math.round(session.xOf(time));
    surface.fill(x, x + 1, band, paints.pixel("line", 0.5));
  }
}

function paintRows(frame: Frame, rows: Placed[], area: Band): () => void {
  const { context, surface, paints } = frame;
  paintBackground(frame, area);
  const overlays = rows.flatMap((placed) => {
    const { row, top } = placed;
    const rule = { top: top + row.height - 1, height: 1 };
    if (!isBar(row) && row.kind !== "markers")
      surface.fill(0, surface.width, rule, paints.pixel("line", 0.4));
    return [paintRow(frame, placed), paintUndrawn(frame, { top: top + 1, height: row.height - 2 })];
  });
  return () => {
    context.save();
    context.beginPath();
    context.rect(0, area.top, surface.width, area.height);
    context.clip();
    for (const overlay of overlays) overlay?.();
    context.restore();
  };
}

function outline(
  frame: Frame,
  rows: Placed[],
  place: Place,
  bandAt: (top: number) => Band,
  width: number,
) {
  const { context, session } = frame;
  const { item, thread } = place;
  const [left, right] = frame.edges({ start: item.start - item.extra, end: item.end });
  const home = session.layout.rows[session.layout.indexOfThread(thread) ?? -1];
  context.strokeStyle = frame.palette.text;
  context.lineWidth = width;
  for (const { row, top, fixed } of rows) {
    if (row.id !== home?.id || (!fixed && top < session.layout.fixedHeight - 2)) continue;
    const band = bandAt(top);
    context.strokeRect(left - 0.5, band.top - 0.5, Math.max(right - left, 1) + 1, band.height + 1);
  }
}

function shade(frame: Frame, span: Span, band: Band, colour: string, alpha: number): void {
  const { context } = frame;
  const [left, right] = frame.edges(span);
  context.fillStyle = colour;
  context.globalAlpha = alpha;
  context.fillRect(left, band.top, right - left, band.height);
  context.globalAlpha = 1;
}

function drawEdges(frame: Frame, span: Span, colour: string): void {
  const { context, surface } = frame;
  context.fillStyle = colour;
  for (const x of frame.edges(span)) context.fillRect(Math.round(x), 0, 1, surface.height);
}

/** Shades the bars that the range counts, and half the height of one that it counts in part. */
function drawRange(frame: Frame, rows: Placed[], { span, threads }: Range): void {
  const { fixedHeight } = frame.session.layout;
  for (const { row, top, fixed } of rows) {
    const counted = coverage(row, threads);
    if (counted === "none") continue;
    const from = Math.max(top + (counted === "some" ? row.height / 2 : 0), fixed ? 0 : fixedHeight);
    const band = { top: from, height: Math.max(0, top + row.height - from) };
    shade(frame, span, band, frame.palette.accent, RANGE_ALPHA);
  }
  drawEdges(frame, span, frame.palette.accent);
}

function drawRequest(frame: Frame, rows: Placed[], { lane, item }: Request): void {
  const placed = rows.find(({ row }) => row.kind === "requests" && lane < row.lanes.length);
  const [left, right] = frame.edges(item);
  drawEdges(frame, item, frame.palette.muted);
  if (!placed) return;
  frame.context.strokeStyle = frame.palette.text;
  frame.context.lineWidth = 2;
  frame.context.strokeRect(left, placed.top + lane * LANE_HEIGHT, right - left, LANE_HEIGHT - 1);
}

function drawSelection(frame: Frame, rows: Placed[]): void {
  const { selection, hover, marks } = frame.session;
  const all = { top: 0, height: frame.surface.height };
  for (const mark of marks) {
    shade(frame, mark, all, frame.palette.muted, MARK_ALPHA);
    drawEdges(frame, mark, frame.palette.muted);
  }
  if (hover) outline(frame, rows, hover, barBand, 1);
  if (selection?.kind === "range") {
    drawRange(frame, rows, selection);
  } else if (selection?.kind === "request") {
    drawRequest(frame, rows, selection);
  } else if (selection) {
    outline(frame, rows, selection.place, selection.kind === "flush" ? flushBand : barBand, 2);
  }
}

/** Gives the arrows that it drew. */
export function drawPlot(frame: Frame, rows: Placed[]): Arrow[] {
  const { surface, session, paints } = frame;
  const split = session.layout.fixedHeight;
  const overlays = [
    paintRows(
      frame,
      rows.filter(({ fixed }) => !fixed),
      { top: split, height: surface.height - split },
    ),
    paintRows(
      frame,
      rows.filter(({ fixed }) => fixed),
      { top: 0, height: split },
    ),
  ];
  surface.fill(0, surface.width, { top: split - 1, height: 1 }, paints.pixel("unknown"));
  surface.flush();
  for (const overlay of overlays) overlay();
  drawSelection(frame, rows);
  return drawArrows(frame, rows);
}
