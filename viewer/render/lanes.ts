// The lanes on top: the path of causes, CPUs, disks and interrupts.

import type { Layering } from "../data/chunk";
import { CAUSE_KINDS, type Cause, type Disk, nameAt, type Wake } from "../data/manifest";
import type { Timeline } from "../data/timeline";
import { causeLabel, formatDuration, formatMegabytes } from "../data/wording";
import { ALL_KEYS, BY_STATE, type Frame, type Overlay } from "./frame";
import { CAUSE_COLOURS, inkOn, WAKE_COLOURS } from "./palette";
import type { Band } from "./surface";

const BY_DIRECTION: Layering = { count: 2, layerOf: (key) => key };
const MIN_TURN_WIDTH = 6;
const NS_PER_SECOND = 1e9;

let pathLayering: { lit: Cause | null; layering: Layering } | null = null;

/** A layer for each kind of cause, or only the lit cause's. */
function byCauseKind(timeline: Timeline, lit: Cause | null): Layering {
  if (pathLayering?.lit === lit) return pathLayering.layering;
  const layers = (timeline.manifest.report?.pathKeys ?? []).map((key) => {
    const cause = timeline.cause(key.cause);
    return cause && (!lit || cause === lit) ? CAUSE_KINDS.indexOf(cause.kind) : -1;
  });
  pathLayering = { lit, layering: { count: CAUSE_KINDS.length, layerOf: (key) => layers[key] } };
  return pathLayering.layering;
}

export function paintPath(frame: Frame, band: Band): Overlay {
  const { timeline, surface, pixels, paints, session } = frame;
  const { report } = timeline.manifest;
  if (!report) return null;
  const track = timeline.track(report.path);
  const layers = surface.layers(CAUSE_KINDS.length);
  track.spread(pixels, byCauseKind(timeline, session.cause), layers);
  surface.fill(...frame.edges(report.span), band, paints.pixel("sleep"));
  surface.stack(band, layers, {
    full: pixels.nsEach,
    sliver: 1,
    colours: paints.pixels(CAUSE_COLOURS),
  });
  return () => {
    for (const item of track.wideItems(pixels, 30)) {
      const { cause } = timeline.pathStep(item.key);
      if (!cause || (session.cause && cause !== session.cause)) continue;
      const ink = inkOn(frame.palette[CAUSE_COLOURS[CAUSE_KINDS.indexOf(cause.kind)]]);
      const label = causeLabel(cause);
      const full = `${label}, ${formatDuration(item.end - item.start)}`;
      frame.caption(item, band, ink, [full, label, cause.kind === "cpu" ? cause.name : cause.kind]);
    }
  };
}

/** Cool colours only: red and yellow mean waiting. */
function taskColour(thread: number): string {
  const step = (thread * 0.618034) % 1;
  return `hsl(${185 + step * 75} ${45 + (thread % 3) * 7}% ${38 + (thread % 2) * 9}%)`;
}

function drawTurns(frame: Frame, cpu: number, band: Band): void {
  const { timeline, context } = frame;
  const track = timeline.track(timeline.manifest.cpus[cpu].turns);
  for (const turn of track.wideItems(frame.pixels, MIN_TURN_WIDTH)) {
    if (turn.other === null) continue;
    const thread = timeline.thread(turn.other);
    const [left, right] = frame.edges(turn);
    context.fillStyle = taskColour(thread.id);
    context.fillRect(left, band.top, right - left, band.height);
    const name = nameAt(thread, turn.end - 1);
    frame.caption(turn, band, "#ffffff", [`${name} ${thread.tid}`, name]);
  }
}

export function paintCpu(frame: Frame, cpu: number, band: Band): Overlay {
  const { timeline, surface, pixels, paints } = frame;
  const { turns, gaps } = timeline.manifest.cpus[cpu];
  const [busy, lost] = surface.layers(2);
  timeline.track(turns).spread(pixels, ALL_KEYS, [busy]);
  timeline.track(gaps)?.spread(pixels, ALL_KEYS, [lost]);
  surface.hatch(band, lost, 0, paints.pixel("muted"));
  surface.stack(band, [busy], {
    full: pixels.nsEach,
    sliver: 1,
    colours: paints.pixels(["running"]),
  });
  return () => drawTurns(frame, cpu, band);
}

export function paintAllCpus(frame: Frame, band: Band): Overlay {
  const { timeline, surface, pixels, paints } = frame;
  const { allCpus, cpus } = timeline.manifest;
  const layers = surface.layers(BY_STATE.count + 1);
  const lost = layers[BY_STATE.count];
  timeline.track(allCpus)?.spread(pixels, BY_STATE, layers);
  for (const { gaps } of cpus) timeline.track(gaps)?.spread(pixels, ALL_KEYS, [lost]);
  surface.hatch(band, lost, 0, paints.pixel("muted"));
  const colours = paints.pixels(["running"]);
  surface.stack(band, [layers[0]], { full: pixels.nsEach * cpus.length, sliver: 1, colours });
  return null;
}

/** Reads above writes, both to the scale of the higher peak in view. */
export function paintDisk(frame: Frame, disk: Disk, band: Band): Overlay {
  const { surface, pixels, paints } = frame;
  const layers = surface.layers(BY_DIRECTION.count);
  frame.timeline.track(disk.bytes).spread(pixels, BY_DIRECTION, layers);
  const peaks = layers.map((layer) => layer.reduce((a, b) => Math.max(a, b)));
  const height = Math.floor(band.height / 2);
  const halves = (["read", "write"] as const).map((direction, index) => {
    const half = { top: band.top + index * (height + 1), height: height - 1 };
    const colours = paints.pixels([direction]);
    surface.fill(
      0,
      surface.width,
      { top: half.top + half.height - 1, height: 1 },
      paints.pixel(direction, 0.8),
    );
    surface.stack(half, [layers[index]], { full: Math.max(...peaks), sliver: 1, colours });
    return { direction, half, peak: (peaks[index] / pixels.nsEach) * NS_PER_SECOND };
  });
  return () => {
    for (const { direction, half, peak } of halves) {
      const text = peak ? `${direction}, peak ${formatMegabytes(peak)}/s` : `no ${direction}s`;
      frame.tag(text, 3, half.top + 8, frame.palette[peak ? "text" : "muted"]);
    }
  };
}

export function paintNoDisk(frame: Frame, band: Band): Overlay {
  const text = frame.timeline.manifest.has.blockEvents
    ? "Nothing was read or written."
    : "No block events. Record them with: whywait record, or trace-cmd record -e sched -e block";
  return () => frame.tag(text, 3, band.top + band.height / 2, frame.palette.muted);
}

/** A tick for each wake-up, taller where a box has several. */
export function paintInterrupts(frame: Frame, wake: Wake, band: Band): Overlay {
  const { timeline, surface, pixels } = frame;
  const layers = surface.layers(1);
  timeline.track(timeline.manifest.interrupts[wake])?.spread(pixels, ALL_KEYS, layers);
  surface.stack(band, layers, {
    full: 4,
    sliver: 7,
    colours: frame.paints.pixels([WAKE_COLOURS[wake]]),
  });
  return null;
}
