// What the painters of one frame share.

import type { Layering, Pixels } from "../data/chunk";
import { Key, lengthOf, type Span } from "../data/manifest";
import { clamp } from "../data/search";
import type { Timeline } from "../data/timeline";
import type { Session } from "../state/session";
import { type ColourName, type Palette, pixelOf } from "./palette";
import type { Band, Surface } from "./surface";

/** Draws a row's text and lines, once all boxes are on the canvas. */
export type Overlay = (() => void) | null;

/** From the bottom of a box up. The last two are hatched rather than stacked. */
export const STACKED_STATES: ColourName[] = ["running", "scheduler", "blocked", "io"];
export const UNKNOWN_LAYER = 4;
export const GAP_LAYER = 5;

const LAYER_BY_KEY: Record<number, number> = {
  [Key.Running]: 0,
  [Key.Runnable]: 1,
  [Key.Preempted]: 1,
  [Key.Sleep]: -1,
  [Key.Blocked]: 2,
  [Key.IoWait]: 3,
  [Key.Unknown]: UNKNOWN_LAYER,
  [Key.Gap]: GAP_LAYER,
};

export const BY_STATE: Layering = { count: 6, layerOf: (key) => LAYER_BY_KEY[key] };
export const ALL_KEYS: Layering = { count: 1, layerOf: () => 0 };

/** An average letter's width in FONT, rounded up: measuring each label would be too slow. */
const LETTER_WIDTH = 6.4;

/** Converts each colour once. */
export class Paints {
  private readonly known = new Map<string, number>();

  constructor(readonly palette: Palette) {}

  /** `fade` is how far it is mixed into the page's colour. */
  pixel(name: ColourName, fade = 0): number {
    const key = name + fade;
    const pixel = this.known.get(key) ?? pixelOf(this.palette[name], this.palette.page, fade);
    this.known.set(key, pixel);
    return pixel;
  }

  pixels(names: ColourName[], fade = 0): number[] {
    return names.map((name) => this.pixel(name, fade));
  }
}

export class Frame {
  readonly timeline: Timeline;
  readonly context: CanvasRenderingContext2D;
  readonly palette: Palette;
  readonly pixels: Pixels;

  constructor(
    readonly session: Session,
    readonly surface: Surface,
    readonly paints: Paints,
    /** The time that the surface shows. */
    private readonly view: Span,
  ) {
    this.timeline = session.timeline;
    this.context = surface.context;
    this.palette = paints.palette;
    this.pixels = surface.pixelsOf(view);
  }

  /** The span's two edges, kept near the canvas: far ones lose precision when drawn. */
  edges(span: Span): [number, number] {
    const { view, surface } = this;
    const near = (time: number) =>
      clamp(((time - view.start) / lengthOf(view)) * surface.width, -4, surface.width + 4);
    return [near(span.start), near(span.end)];
  }

  /** How many fit in the span's visible part. */
  lettersIn(span: Span): number {
    const [left, right] = this.edges(span);
    return Math.floor((right - Math.max(left, 0) - 7) / LETTER_WIDTH);
  }

  /** Writes the first of `texts` that fits there. */
  caption(span: Span, band: Band, colour: string, texts: string[]): void {
    const [left, right] = this.edges(span);
    const start = Math.max(left, 0) + 4;
    const room = this.lettersIn(span);
    const text = texts.find(({ length }) => length <= room);
    if (!text) return;
    this.context.fillStyle = colour;
    this.context.fillText(text, start, band.top + band.height / 2 + 0.5, right - start - 2);
  }

  /** Text on a patch of the page's colour, legible over anything. Gives its width, 0 if none. */
  tag(text: string, x: number, middle: number, colour: string, room = Infinity): number {
    const { context } = this;
    const width = context.measureText(text).width + 6;
    if (width > room) return 0;
    context.globalAlpha = 0.88;
    context.fillStyle = this.palette.page;
    context.fillRect(x, middle - 7, width, 14);
    context.globalAlpha = 1;
    context.fillStyle = colour;
    context.fillText(text, x + 3, middle + 0.5);
    return width;
  }
}
