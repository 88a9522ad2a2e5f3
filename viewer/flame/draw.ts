/** Draws the frames of one view. */
import type { Settings } from "./data";
import { tooltipOf } from "./describe";
import { addSvg } from "./dom";
import { fitName } from "./label";
import type { Frame } from "./tree";
import type { View } from "./view";

const MIN_PIXELS = 0.5;
const MIN_LABEL = 3;
const GAP = 0.7;

export interface Placed {
  frame: Frame;
  x: number;
  width: number;
}

export interface Drawing {
  fragment: DocumentFragment;
  frames: Map<Element, Frame>;
  placed: Placed[];
  bottom: number;
  yOf(frame: Frame): number;
}

function place(view: View, margin: number, width: number): Placed[] {
  const placed: Placed[] = [];
  for (let frame = view.zoomed.caller; frame; frame = frame.caller) {
    placed.push({ frame, x: margin, width });
  }
  const scale = width / view.zoomed.width;
  const pending = view.zoomed.width > 0 ? [{ frame: view.zoomed, x: margin, width }] : [];
  for (let next = pending.pop(); next; next = pending.pop()) {
    placed.push(next);
    let x = next.x;
    for (const frame of next.frame.callees) {
      if (frame.width * scale >= MIN_PIXELS) pending.push({ frame, x, width: frame.width * scale });
      x += frame.width * scale;
    }
  }
  return placed;
}

function colorOf(settings: Settings, frame: Frame, index: number): string {
  if (frame.label.kind === "waker") return settings.wakerColor;
  return settings.activities[index]?.[frame.label.kind === "kernel" ? "kernel" : "user"] ?? "none";
}

export function classesOf(view: View, frame: Frame): string {
  const matched = view.search?.matches(frame);
  const faded = view.search ? !matched : frame.depth < view.zoomed.depth;
  const states = [matched && "matched", faded && "faded", frame === view.current && "current"];
  return [frame.label.kind, ...states.filter(Boolean)].join(" ");
}

/** A frame that was in several states is divided among them. */
function drawFrame(group: Element, settings: Settings, placed: Placed, y: number): void {
  const { frame, x } = placed;
  const { row, inset, character } = settings.sizes;
  const width = placed.width - (placed.width > 2 ? GAP : 0);
  const height = row - 1;
  addSvg(group, "rect", { x, y, width, height, fill: colorOf(settings, frame, frame.main) });
  let from = x;
  for (const [activity, { weight }] of frame.total) {
    const part = (width * weight) / frame.width;
    if (activity !== frame.main && part >= MIN_PIXELS) {
      const fill = colorOf(settings, frame, activity);
      addSvg(group, "rect", { x: from, y, width: part, height, fill });
    }
    from += part;
  }
  const columns = Math.floor((width - 2 * inset) / character);
  if (columns >= MIN_LABEL) {
    addSvg(group, "text", { x: x + inset, y: y + row - 6 }, fitName(frame.label.short, columns));
  }
}

export function draw(settings: Settings, view: View, top: number, width: number): Drawing {
  const { margin, row } = settings.sizes;
  const placed = place(view, margin, width - 2 * margin);
  const rows = placed.reduce((most, { frame }) => Math.max(most, frame.depth + 1), 0);
  const yOf = ({ depth }: Frame) => top + (view.icicle ? depth : rows - 1 - depth) * row;
  const fragment = document.createDocumentFragment();
  const frames = new Map<Element, Frame>();
  for (const one of placed) {
    const { frame } = one;
    const group = addSvg(fragment, "g", { class: classesOf(view, frame) });
    addSvg(group, "title", {}, tooltipOf(settings, frame, view.root));
    drawFrame(group, settings, one, yOf(frame));
    frames.set(group, frame);
  }
  return { fragment, frames, placed, bottom: top + rows * row, yOf };
}
