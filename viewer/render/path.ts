// The path of causes: its own lane, and its traces on the bars of the threads that it goes through.
// It is the focus's path, or a request's while one is selected.

import { type Layering, spreadEvenly } from "../data/chunk";
import {
  type Cause,
  type Explanation,
  lengthOf,
  type Span,
  type StepPlace,
} from "../data/manifest";
import type { RequestStep } from "../data/requests";
import { formatDuration } from "../data/wording";
import { type Row, threadsOf } from "../state/rows";
import type { Frame, Overlay } from "./frame";
import { causeColour, inkOn } from "./palette";
import type { Band } from "./surface";

const MIN_CAPTION_WIDTH = 30;
const TINT_FADE = 0.58;
const LIT_FADE = 0.25;
/** A bar needs no tint to show these. */
export const SHOWN_BY_STATE = ["cpu", "runqueue", "unknown"];

/** Chunks keep running totals for each layering, so a row keeps its own while it can. */
const layerings = new WeakMap<Row, { lit: Cause | null; layering: Layering | null }>();

/** A layer for each kind of cause, of the row's own steps; null if it has none. */
function layeringOf({ timeline, session }: Frame, row: Row): Layering | null {
  const lit = session.cause;
  const known = layerings.get(row);
  if (known?.lit === lit) return known.layering;
  const keys =
    row.kind === "path"
      ? (timeline.manifest.report?.pathKeys.keys() ?? [])
      : threadsOf(row).flatMap((thread) => timeline.pathKeysOf(thread));
  const layers = new Map<number, number>();
  for (const key of keys) {
    const { cause } = timeline.pathStep(key);
    const telling = row.kind === "path" || !SHOWN_BY_STATE.includes(cause?.kind ?? "unknown");
    if (cause && (lit ? cause === lit : telling))
      layers.set(key, timeline.kinds.indexOf(cause.kind));
  }
  const layerOf = (key: number) => layers.get(key) ?? -1;
  const layering = layers.size ? { count: timeline.kinds.length, layerOf } : null;
  layerings.set(row, { lit, layering });
  return layering;
}

function spreadRequest(frame: Frame, row: Row, steps: RequestStep[]): Float64Array[] | null {
  const { pixels, timeline } = frame;
  const threads = new Set(threadsOf(row).map(({ id }) => id));
  const own = row.kind === "path" ? steps : steps.filter(({ cause }) => threads.has(cause.thread));
  if (!own.length) return null;
  const layers = frame.surface.layers(timeline.kinds.length);
  const pixelAt = (time: number) => (time - pixels.start) / pixels.nsEach;
  for (const step of own) {
    const layer = layers[timeline.kinds.indexOf(step.cause.kind)];
    spreadEvenly(lengthOf(step), pixelAt(step.start), pixelAt(step.end), layer, pixels.count);
  }
  return layers;
}

/** Gives the row's time on the path by kind of cause, or null if it has none. */
function spreadPath(frame: Frame, row: Row): Float64Array[] | null {
  const { timeline, session } = frame;
  if (session.requestSteps) return spreadRequest(frame, row, session.requestSteps);
  const layering = layeringOf(frame, row);
  if (!layering) return null;
  const layers = frame.surface.layers(layering.count);
  for (const track of timeline.pathTracks) track.spread(frame.pixels, layering, layers);
  return layers;
}

function kindPixels({ paints, timeline }: Frame, fade = 0): number[] {
  return paints.pixels(timeline.kinds.map(causeColour), fade);
}

/** Colours a bar's background by cause where it is on the path. Gives the lit boxes, if any. */
export function tintBar(frame: Frame, row: Row, band: Band): Float64Array | null {
  const { surface, paints, session, pixels } = frame;
  const layers = spreadPath(frame, row);
  if (!layers) return null;
  if (!session.pathIsLit) {
    const colours = kindPixels(frame, TINT_FADE);
    surface.stack(band, layers, { full: pixels.nsEach, sliver: 0, colours });
    return null;
  }
  const lit = new Float64Array(pixels.count);
  for (const layer of layers) for (let box = 0; box < lit.length; box++) lit[box] += layer[box];
  surface.cover({ top: band.top - 2, height: band.height + 4 }, lit, paints.pixel("text"));
  surface.stack(band, layers, { full: 0, sliver: 0, colours: kindPixels(frame, LIT_FADE) });
  return lit;
}

function captionStep(frame: Frame, step: Span, cause: Explanation & StepPlace, band: Band): void {
  const { kind, name, label, site, thread } = cause;
  if (kind === "unknown") return;
  const { timeline } = frame;
  const process = thread < 0 ? undefined : timeline.processOf(timeline.thread(thread));
  const command = process?.hint && `in ${process.name} ${process.hint}`;
  const timed = `${label}, ${formatDuration(lengthOf(step))}`;
  const shorter = SHOWN_BY_STATE.includes(kind) ? [name] : [`${kind}: ${name}`, kind];
  frame.caption(step, band, inkOn(frame.palette[causeColour(kind)]), [
    ...(site || command ? [`${timed}, ${site ?? command}`] : []),
    timed,
    label,
    ...(name.startsWith("<") ? [] : shorter),
  ]);
}

export function paintPath(frame: Frame, row: Row, band: Band): Overlay {
  const { timeline, surface, pixels, paints, session } = frame;
  const { report } = timeline.manifest;
  const steps = session.requestSteps;
  const span = steps ? session.selectedSpan : report?.span;
  const layers = spreadPath(frame, row);
  if (!span || !layers) return null;
  surface.fill(...frame.edges(span), band, paints.pixel("sleep"));
  const unknown = layers[timeline.kinds.indexOf("unknown")];
  surface.hatch(band, unknown, 0, paints.pixel("muted"));
  unknown.fill(0);
  surface.stack(band, layers, { full: pixels.nsEach, sliver: 1, colours: kindPixels(frame) });
  return () => {
    for (const step of steps ?? []) captionStep(frame, step, step.cause, band);
    if (steps || !report) return;
    for (const item of timeline.track(report.path).wideItems(pixels, MIN_CAPTION_WIDTH)) {
      const { cause, ...place } = timeline.pathStep(item.key);
      if (cause && (!session.cause || cause === session.cause))
        captionStep(frame, item, { ...cause, ...place }, band);
    }
  };
}
