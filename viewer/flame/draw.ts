/** Draws the frames of one view. */
import type { GraphData } from "./data";
import { describe } from "./describe";
import { addSvg } from "./dom";
import type { Frame } from "./tree";

const MIN_PIXELS = 0.5;
const MIN_LABEL = 3;
const GAP = 0.7;
/** From here on, most characters take two columns. */
const FIRST_WIDE = 0x1100;

export interface View {
  root: Frame;
  zoomed: Frame;
  icicle: boolean;
  /** Null while there is no search. */
  matches: Set<string> | null;
  width: number;
}

interface Placed {
  frame: Frame;
  x: number;
  width: number;
}

export interface Drawing {
  fragment: DocumentFragment;
  frames: Map<Element, Frame>;
  rows: number;
}

function place(view: View, margin: number): Placed[] {
  const width = view.width - 2 * margin;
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

function fitLabel(name: string, columns: number): string {
  let used = 0;
  let kept = "";
  for (const character of name) {
    used += (character.codePointAt(0) ?? 0) >= FIRST_WIDE ? 2 : 1;
    if (used > columns) return `${kept}…`;
    if (used < columns) kept += character;
  }
  return name;
}

function colorOf(data: GraphData, frame: Frame, index: number): string {
  if (frame.kind === "waker") return data.wakerColor;
  return data.activities[index]?.[frame.kind === "kernel" ? "kernel" : "user"] ?? "none";
}

function classesOf(view: View, frame: Frame): string {
  const matched = frame.caller && view.matches?.has(frame.name);
  const faded = view.matches ? !matched : frame.depth < view.zoomed.depth;
  return `${frame.kind}${matched ? " matched" : ""}${faded ? " faded" : ""}`;
}

/** A frame that was in several states is divided among them. */
function drawFrame(group: Element, data: GraphData, placed: Placed, y: number): void {
  const { frame, x } = placed;
  const { row, inset, character } = data.sizes;
  const width = placed.width - (placed.width > 2 ? GAP : 0);
  const height = row - 1;
  addSvg(group, "rect", { x, y, width, height, fill: colorOf(data, frame, frame.main) });
  let from = x;
  for (const [activity, { weight }] of frame.total) {
    const part = (width * weight) / frame.width;
    if (activity !== frame.main && part >= MIN_PIXELS) {
      const fill = colorOf(data, frame, activity);
      addSvg(group, "rect", { x: from, y, width: part, height, fill });
    }
    from += part;
  }
  const columns = Math.floor((width - 2 * inset) / character);
  if (columns >= MIN_LABEL) {
    addSvg(group, "text", { x: x + inset, y: y + row - 6 }, fitLabel(frame.name, columns));
  }
}

export function draw(data: GraphData, view: View): Drawing {
  const placed = place(view, data.sizes.margin);
  const rows = placed.reduce((most, { frame }) => Math.max(most, frame.depth + 1), 0);
  const fragment = document.createDocumentFragment();
  const frames = new Map<Element, Frame>();
  for (const one of placed) {
    const { frame } = one;
    const group = addSvg(fragment, "g", { class: classesOf(view, frame) });
    addSvg(group, "title", {}, describe(data, frame, view.root).join("\n"));
    const row = view.icicle ? frame.depth : rows - 1 - frame.depth;
    drawFrame(group, data, one, data.sizes.top + row * data.sizes.row);
    frames.set(group, frame);
  }
  return { fragment, frames, rows };
}
