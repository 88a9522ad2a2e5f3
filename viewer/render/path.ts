// The path of causes: its own lane, and its traces on the bars of the threads that it goes through.

import type { Layering } from "../data/chunk";
import { CAUSE_KINDS, type Cause } from "../data/manifest";
import { causeLabel, formatDuration } from "../data/wording";
import { type Row, threadsOf } from "../state/rows";
import type { Frame, Overlay } from "./frame";
import { CAUSE_COLOURS, inkOn } from "./palette";
import type { Band } from "./surface";

const MIN_CAPTION_WIDTH = 30;
const TINT_FADE = 0.58;
const LIT_FADE = 0.25;
/** A bar needs no tint to show these. */
export const SHOWN_BY_STATE: Cause["kind"][] = ["cpu", "runqueue", "unknown"];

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
    if (cause && (lit ? cause === lit : telling)) layers.set(key, CAUSE_KINDS.indexOf(cause.kind));
  }
  const layerOf = (key: number) => layers.get(key) ?? -1;
  const layering = layers.size ? { count: CAUSE_KINDS.length, layerOf } : null;
  layerings.set(row, { lit, layering });
  return layering;
}

/** Gives the row's time on the path by kind of cause, or null if it has none. */
function spreadPath(frame: Frame, row: Row): Float64Array[] | null {
  const { report } = frame.timeline.manifest;
  const layering = report && layeringOf(frame, row);
  if (!layering) return null;
  const layers = frame.surface.layers(layering.count);
  frame.timeline.track(report.path).spread(frame.pixels, layering, layers);
  return layers;
}

/** Colours a bar's background by cause where it is on the path. Gives the lit boxes, if any. */
export function tintBar(frame: Frame, row: Row, band: Band): Float64Array | null {
  const { surface, paints, session, pixels } = frame;
  const layers = spreadPath(frame, row);
  if (!layers) return null;
  const colours = paints.pixels(CAUSE_COLOURS, session.cause ? LIT_FADE : TINT_FADE);
  if (!session.cause) {
    surface.stack(band, layers, { full: pixels.nsEach, sliver: 0, colours });
    return null;
  }
  const lit = layers[CAUSE_KINDS.indexOf(session.cause.kind)];
  const border = { top: band.top - 2, height: band.height + 4 };
  surface.cover(border, lit, paints.pixel("text"));
  surface.cover(band, lit, colours[layers.indexOf(lit)]);
  return lit.slice();
}

export function paintPath(frame: Frame, row: Row, band: Band): Overlay {
  const { timeline, surface, pixels, paints, session } = frame;
  const { report } = timeline.manifest;
  const layers = spreadPath(frame, row);
  if (!report || !layers) return null;
  surface.fill(...frame.edges(report.span), band, paints.pixel("sleep"));
  const colours = paints.pixels(CAUSE_COLOURS);
  const unknown = CAUSE_KINDS.indexOf("unknown");
  surface.hatch(band, layers[unknown], 0, paints.pixel("muted"));
  surface.stack(band, layers.slice(0, unknown), { full: pixels.nsEach, sliver: 1, colours });
  return () => {
    for (const item of timeline.track(report.path).wideItems(pixels, MIN_CAPTION_WIDTH)) {
      const { cause } = timeline.pathStep(item.key);
      if (!cause || cause.kind === "unknown" || (session.cause && cause !== session.cause))
        continue;
      const ink = inkOn(frame.palette[CAUSE_COLOURS[CAUSE_KINDS.indexOf(cause.kind)]]);
      const label = causeLabel(cause);
      const full = `${label}, ${formatDuration(item.end - item.start)}`;
      frame.caption(item, band, ink, [
        full,
        label,
        SHOWN_BY_STATE.includes(cause.kind) ? cause.name : cause.kind,
      ]);
    }
  };
}
