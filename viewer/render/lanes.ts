// The lanes on top: CPUs, disks and interrupts.

import type { Layering } from "../data/chunk";
import { type Disk, type Manifest, nameAt, PARTS_PER_BYTE, type Wake } from "../data/manifest";
import { formatMegabytes } from "../data/wording";
import { directionsOf } from "../state/rows";
import { ALL_KEYS, type Frame, type Overlay } from "./frame";
import { WAKE_COLOURS } from "./palette";
import type { Band } from "./surface";

const BY_DIRECTION: Layering = { count: 2, layerOf: (key) => key };
const MIN_TURN_WIDTH = 40;
/** With this many pixels to a turn on average, every turn is drawn as its task's. */
const PIXELS_PER_TURN = 12;
const NS_PER_SECOND = 1e9;

/** Cool colours only: red and yellow mean waiting. */
function taskColour(thread: number): string {
  const step = (thread * 0.618034) % 1;
  return `hsl(${185 + step * 75} ${45 + (thread % 3) * 7}% ${40 + (thread % 2) * 8}%)`;
}

function drawTurns(frame: Frame, cpu: number, band: Band): void {
  const { timeline, context } = frame;
  const track = timeline.track(timeline.manifest.cpus[cpu].turns);
  const all = track.itemsInView(frame.pixels, frame.pixels.count / PIXELS_PER_TURN);
  for (const turn of all ?? track.wideItems(frame.pixels, MIN_TURN_WIDTH)) {
    if (turn.other === null) continue;
    const thread = timeline.thread(turn.other);
    const [left, right] = frame.edges(turn);
    if (right - left < 2) continue;
    context.fillStyle = taskColour(thread.id);
    context.fillRect(left, band.top, right - left, band.height);
    const name = nameAt(thread, turn.end - 1);
    frame.caption(turn, band, "#ffffff", [
      `${name} ${thread.tid}`,
      name,
      `${name.slice(0, 8)}…`,
      `${name.slice(0, 4)}…`,
    ]);
  }
}

function hatchGaps(frame: Frame, cpus: Manifest["cpus"], band: Band): void {
  const { timeline, surface, pixels, paints } = frame;
  const layers = surface.layers(1);
  for (const id of [timeline.manifest.gapsAnywhere, ...cpus.map(({ gaps }) => gaps)]) {
    timeline.track(id)?.spread(pixels, ALL_KEYS, layers);
  }
  surface.hatch(band, layers[0], 0, paints.pixel("muted"));
}

export function paintCpu(frame: Frame, cpu: number, band: Band): Overlay {
  const { timeline, surface, pixels, paints } = frame;
  const lane = timeline.manifest.cpus[cpu];
  hatchGaps(frame, [lane], band);
  const [busy] = surface.layers(1);
  timeline.track(lane.turns).spread(pixels, ALL_KEYS, [busy]);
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
  hatchGaps(frame, cpus, band);
  const layers = surface.layers(1);
  timeline.track(allCpus)?.spread(pixels, ALL_KEYS, layers);
  const colours = paints.pixels(["running"]);
  surface.stack(band, layers, { full: pixels.nsEach * cpus.length, sliver: 1, colours });
  return null;
}

/** Reads above writes, both to the scale of the higher peak in view. */
export function paintDisk(frame: Frame, disk: Disk, band: Band): Overlay {
  const { surface, pixels, paints } = frame;
  const layers = surface.layers(BY_DIRECTION.count);
  frame.timeline.track(disk.bytes).spread(pixels, BY_DIRECTION, layers);
  const peaks = layers.map((layer) => layer.reduce((a, b) => Math.max(a, b)));
  const directions = directionsOf(disk);
  const height = Math.floor((band.height + 2) / directions.length);
  const parts = directions.map((direction, index) => {
    const part = { top: band.top + index * height, height: height - 2 };
    const layer = direction === "read" ? 0 : 1;
    const colours = paints.pixels([direction]);
    surface.stack(part, [layers[layer]], { full: Math.max(...peaks), sliver: 1, colours });
    return {
      direction,
      part,
      peak: (peaks[layer] / PARTS_PER_BYTE / pixels.nsEach) * NS_PER_SECOND,
    };
  });
  return () => {
    for (const { direction, part, peak } of parts) {
      const text = peak ? `${direction}, peak ${formatMegabytes(peak)}/s` : `no ${direction}s`;
      frame.tag(text, 3, part.top + part.height / 2, frame.palette[peak ? direction : "muted"]);
    }
  };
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
