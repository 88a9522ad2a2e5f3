// The time axis, and the minimap of the whole trace above it.

import { lengthOf, type Span } from "../data/manifest";
import { formatDuration, formatTime } from "../data/wording";
import type { Session } from "../state/session";
import { BY_STATE, type Frame, GAP_LAYER, STACKED_STATES } from "./frame";
import { paintUndrawn } from "./undrawn";

const MIN_TICK_SPACING = 100;
const UNIT_NAMES: Record<number, string> = { 1: "ns", 1000: "µs" };

export function ticksOf(session: Session): { step: number; times: number[] } {
  const { view } = session.camera;
  const least = Math.max(1, (lengthOf(view) / session.width) * MIN_TICK_SPACING);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(view.start / step);
  const count = Math.max(0, Math.floor(view.end / step) - first + 1);
  return { step, times: Array.from({ length: count }, (_, i) => (first + i) * step) };
}

/** A span's length, over a line between two bars. Gives the place that its text takes. */
function drawMeasure(frame: Frame, span: Span, colour: string): [number, number][] {
  const { context, surface } = frame;
  const [left, right] = frame.edges(span);
  if (right < 0 || left > surface.width) return [];
  const text = `↔ ${formatDuration(lengthOf(span))}`;
  const width = context.measureText(text).width + 12;
  const beside = right + width < surface.width ? right : left - width;
  const x = right - left > width ? (left + right - width) / 2 : beside;
  context.fillStyle = frame.palette.panel;
  context.fillRect(x, 0, width, surface.height);
  context.fillStyle = colour;
  context.fillRect(left, surface.height - 3, right - left, 3);
  for (const edge of [left, right]) context.fillRect(Math.round(edge), 4, 1, surface.height);
  context.fillText(text, x + 6, surface.height / 2 - 1);
  return [[x, x + width]];
}

/** Deep in, ticks count from a round time, which it gives for the corner beside the axis. */
export function drawAxis(frame: Frame): string {
  const { surface, context, session, palette } = frame;
  const { step, times } = ticksOf(session);
  const unit = step >= 1e6 ? 0 : step >= 1000 ? 1000 : 1;
  const base = unit && Math.floor(session.camera.view.start / unit / 1000) * unit * 1000;
  surface.flush();
  const taken = session.marks.flatMap((mark) => drawMeasure(frame, mark, palette.text));
  if (session.selection?.kind === "range") {
    taken.push(...drawMeasure(frame, session.selection.span, palette.accent));
  }
  context.fillStyle = palette.muted;
  for (const time of times) {
    const x = Math.round(session.xOf(time));
    const text = unit ? `+${(time - base) / unit} ${UNIT_NAMES[unit]}` : formatTime(time, step);
    const end = x + 4 + context.measureText(text).width;
    if (taken.some(([from, to]) => from < end && to > x)) continue;
    context.fillRect(x, 6, 1, surface.height);
    context.fillText(text, x + 4, surface.height / 2 + 1);
  }
  return unit ? formatTime(base, unit * 1000) : "since the start";
}

/** All threads together, to the scale of the CPUs. What is out of view is pale. */
export function drawMinimap(frame: Frame): void {
  const { surface, context, session, timeline, paints, palette, pixels } = frame;
  const layers = surface.layers(BY_STATE.count);
  const band = { top: 3, height: surface.height - 3 };
  timeline.track(timeline.manifest.overview).spread(pixels, BY_STATE, layers);
  surface.hatch(band, layers[GAP_LAYER], 0, paints.pixel("muted"));
  surface.stack(band, layers.slice(0, STACKED_STATES.length), {
    full: pixels.nsEach * Math.min(timeline.manifest.cpus.length, 8),
    sliver: 1,
    colours: paints.pixels(STACKED_STATES),
  });
  const undrawn = paintUndrawn(frame, band);
  surface.flush();
  undrawn?.();
  const [left, right] = frame.edges(session.camera.view);
  context.fillStyle = palette.panel;
  context.globalAlpha = 0.65;
  context.fillRect(0, 0, left, surface.height);
  context.fillRect(right, 0, surface.width - right, surface.height);
  context.globalAlpha = 1;
  context.strokeStyle = palette.text;
  context.lineWidth = 1.5;
  context.strokeRect(left + 0.75, 0.75, Math.max(right - left - 1.5, 1), surface.height - 1.5);
}
