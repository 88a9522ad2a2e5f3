// Which part of the trace is in view, and its smooth movement.

import { lengthOf, type Span } from "../data/manifest";
import { clamp } from "../data/search";

const MIN_LENGTH_NS = 20;
/** The time in which a glide covers two thirds of what is left. */
const GLIDE_MS = 35;

export class Camera {
  view: Span;
  target: Span;
  readonly whole: Span;

  constructor(trace: Span) {
    this.whole = { start: trace.start, end: Math.max(trace.end, trace.start + MIN_LENGTH_NS) };
    this.view = this.whole;
    this.target = this.whole;
  }

  get moving(): boolean {
    return this.view !== this.target;
  }

  glideTo(span: Span): void {
    const length = clamp(lengthOf(span), MIN_LENGTH_NS, lengthOf(this.whole));
    const centred = (span.start + span.end - length) / 2;
    const start = clamp(centred, this.whole.start, this.whole.end - length);
    this.target = { start, end: start + length };
  }

  jumpTo(span: Span): void {
    this.glideTo(span);
    this.view = this.target;
  }

  /** Keeps still what is at `anchor`, from 0 at the left edge to 1 at the right. */
  zoom(factor: number, anchor: number): void {
    const before = lengthOf(this.target);
    const length = clamp(before * factor, MIN_LENGTH_NS, lengthOf(this.whole));
    const start = this.target.start + (before - length) * anchor;
    this.glideTo({ start, end: start + length });
  }

  /** By a share of the view's width. */
  pan(share: number): void {
    const shift = share * lengthOf(this.target);
    this.glideTo({ start: this.target.start + shift, end: this.target.end + shift });
  }

  /** Shows `span` with a margin of that share of its length on each side. */
  fit(span: Span, margin: number): void {
    const extra = lengthOf(span) * margin;
    this.glideTo({ start: span.start - extra, end: span.end + extra });
  }

  advance(ms: number): void {
    const { view, target } = this;
    const left = Math.exp(-ms / GLIDE_MS);
    const start = (view.start - target.start) * left;
    const end = (view.end - target.end) * left;
    const arrived = Math.abs(start) + Math.abs(end) < lengthOf(target) / 2000;
    this.view = arrived ? target : { start: target.start + start, end: target.end + end };
  }
}
