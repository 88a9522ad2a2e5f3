// Arrows from waker to woken, and from a flush's requester to the vCPU that does it.

import type { Item } from "../data/chunk";
import { type Thread, Wake } from "../data/manifest";
import { wasWoken } from "../data/wakeups";
import type { Placed } from "../state/layout";
import { BAR_HEIGHT, FLUSH_STRIP_HEIGHT, isBar } from "../state/rows";
import { flushesInView } from "./flushes";
import type { Frame } from "./frame";
import { WAKE_COLOURS } from "./palette";

export interface Arrow {
  x: number;
  from: number;
  to: number;
  colour: string;
}

/** Any closer on average, and arrows hide more than they show. */
const MIN_SPACING = 22;
const INTERVALS_PER_WAKEUP = 6;
const BURST_WIDTH = 8;
const STUB_LENGTH = 16;

/** The middle of a row, or the edge beyond which it has scrolled. */
function anchorOf(frame: Frame, index: number | undefined, inStrip = false): number | null {
  if (index === undefined) return null;
  const { layout, scroll, height } = frame.session;
  const { row, top, fixed } = layout.place(index, scroll);
  const hasStrip = inStrip && row.height > BAR_HEIGHT;
  const y =
    top +
    (hasStrip
      ? BAR_HEIGHT + FLUSH_STRIP_HEIGHT / 2 - 1
      : (isBar(row) ? BAR_HEIGHT : row.height) / 2);
  return fixed ? y : Math.max(layout.fixedHeight, Math.min(y, height + 8));
}

function threadAnchor(frame: Frame, id: number | null, inStrip = false): number | null {
  if (id === null) return null;
  return anchorOf(frame, frame.session.layout.indexOfThread(frame.timeline.thread(id)), inStrip);
}

function arrowOf(x: number, from: number | null, to: number | null, colour: string): Arrow[] {
  if (to === null) return [];
  return [{ x, from: from === null || from === to ? to - STUB_LENGTH : from, to, colour }];
}

function wakeArrow(frame: Frame, thread: Thread, wait: Item): Arrow[] {
  if (!wasWoken(wait, frame.timeline)) return [];
  const from =
    wait.wake === Wake.Thread
      ? threadAnchor(frame, wait.other)
      : anchorOf(frame, frame.session.layout.indexOf(`irq${wait.wake}`));
  const colour = frame.palette[WAKE_COLOURS[wait.wake]];
  return arrowOf(frame.session.xOf(wait.end), from, threadAnchor(frame, thread.id), colour);
}

function flushArrow(frame: Frame, thread: Thread, flush: Item): Arrow[] {
  if (flush.other === null || flush.other === thread.id) return [];
  const x = frame.session.xOf(flush.start - flush.extra);
  const [from, to] = [flush.other, thread.id].map((id) => threadAnchor(frame, id, true));
  return arrowOf(x, from, to, frame.palette.flush);
}

/** Those of every row, or none if there would be too many. */
function sparse(
  frame: Frame,
  rows: Placed[],
  arrowsOf: (thread: Thread) => Arrow[] | null,
): Arrow[] {
  const { width } = frame.surface;
  const arrows = [];
  for (const { row } of rows) {
    const more = row.kind === "thread" ? arrowsOf(row.thread) : [];
    if (!more) return [];
    arrows.push(...more.filter(({ x }) => x >= 0 && x <= width));
    if (arrows.length > width / MIN_SPACING) return [];
  }
  return arrows;
}

/** Broadcasts come in bursts, whose arrows would lie on top of each other. */
function oneEachPlace(arrows: Arrow[]): Arrow[] {
  const placeOf = ({ x, from }: Arrow) => `${Math.round(x / BURST_WIDTH)} ${from}`;
  return [...new Map(arrows.map((arrow) => [placeOf(arrow), arrow])).values()];
}

function draw({ context, palette }: Frame, arrow: Arrow, strong: boolean): void {
  const x = Math.round(arrow.x) + (strong ? 0 : 0.5);
  const direction = Math.sign(arrow.to - arrow.from);
  const size = strong ? 5 : 3.5;
  const neck = arrow.to - direction * size * 1.8;
  const shaft = new Path2D();
  shaft.moveTo(x, arrow.from);
  shaft.lineTo(x, neck);
  const ends = new Path2D();
  ends.arc(x, arrow.from, size * 0.7, 0, 2 * Math.PI);
  ends.moveTo(x, arrow.to);
  ends.lineTo(x - size, neck);
  ends.lineTo(x + size, neck);
  ends.closePath();
  context.lineWidth = 2;
  context.strokeStyle = palette.page;
  context.stroke(ends);
  context.lineWidth = strong ? 2 : 1;
  context.strokeStyle = arrow.colour;
  context.fillStyle = arrow.colour;
  context.globalAlpha = strong ? 1 : 0.6;
  context.stroke(shaft);
  context.globalAlpha = 1;
  context.fill(ends);
}

/** Gives the arrows that it drew. */
export function drawArrows(frame: Frame, rows: Placed[]): Arrow[] {
  const { session, timeline, pixels } = frame;
  const limit = (frame.surface.width / MIN_SPACING) * INTERVALS_PER_WAKEUP;
  const wakeups = sparse(frame, rows, (thread) => {
    const items = timeline.track(thread.states)?.itemsInView(pixels, limit);
    return items?.flatMap((item) => wakeArrow(frame, thread, item)) ?? null;
  });
  const broadcasts = sparse(frame, rows, (thread) => {
    const items = thread.flushes === null ? [] : flushesInView(frame, thread);
    return items && oneEachPlace(items.flatMap((item) => flushArrow(frame, thread, item)));
  });
  const weak =
    session.pathIsLit || session.selection?.kind === "flush" ? [] : [...wakeups, ...broadcasts];

  const { selection, hover } = session;
  const waits = [hover, selection?.kind === "interval" ? selection.wait : null];
  const strong = waits.flatMap((wait) => (wait ? wakeArrow(frame, wait.thread, wait.item) : []));
  if (selection?.kind === "flush") {
    strong.push(...selection.parts.flatMap(({ thread, item }) => flushArrow(frame, thread, item)));
  }
  const near = strong.filter(({ x }) => x >= 0 && x <= frame.surface.width);
  for (const arrow of weak) draw(frame, arrow, false);
  for (const arrow of near) draw(frame, arrow, true);
  return [...weak, ...near];
}
