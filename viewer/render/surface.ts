// A canvas at the screen's own resolution. Boxes are written straight into its pixels, which is
// many times faster than a rectangle each; text and lines are then drawn on top.

import type { Pixels } from "../data/chunk";
import { lengthOf, type Span } from "../data/manifest";
import { clamp } from "../data/search";

export const FONT = "11px system-ui, sans-serif";
const HATCH_PERIOD = 6;
const DOT_PERIOD = 4;

/** Part of a row, in CSS pixels. */
export interface Band {
  top: number;
  height: number;
}

export interface Stacking {
  /** The amount that fills the band. Where the layers add up to more, they share it. */
  full: number;
  colours: number[];
  /** The least height of a layer that has anything, in CSS pixels. */
  sliver: number;
  /** Columns where `lit` has nothing take the `dimmed` colours. */
  lit?: Float64Array | null;
  dimmed?: number[];
}

function hasAny(amounts: Float64Array): boolean {
  for (let i = 0; i < amounts.length; i++) if (amounts[i] > 0) return true;
  return false;
}

export class Surface {
  readonly context: CanvasRenderingContext2D;
  width = 0;
  height = 0;
  private scale = 1;
  /** Device pixels to a box. */
  private boxWidth = 1;
  private image = new ImageData(1, 1);
  /** The image's size: asking it is a call into the browser, too slow for each box. */
  private device = { width: 1, height: 1 };
  private data = new Uint32Array(1);
  private scratch: Float64Array[] = [];

  constructor(readonly canvas: HTMLCanvasElement) {
    const context = canvas.getContext("2d", { alpha: false });
    if (!context) throw new Error("this browser has no canvas");
    this.context = context;
  }

  /** With no background, the caller paints every pixel. */
  begin(width: number, height: number, background?: number): void {
    if (width !== this.width || height !== this.height || devicePixelRatio !== this.scale) {
      this.resize(width, height);
    }
    if (background !== undefined) this.data.fill(background);
  }

  private resize(width: number, height: number): void {
    const { canvas } = this;
    [this.width, this.height, this.scale] = [width, height, devicePixelRatio];
    this.boxWidth = Math.max(1, Math.round(this.scale));
    canvas.width = Math.max(1, Math.floor(width * this.scale));
    canvas.height = Math.max(1, Math.floor(height * this.scale));
    canvas.style.width = `${canvas.width / this.scale}px`;
    canvas.style.height = `${canvas.height / this.scale}px`;
    this.image = new ImageData(canvas.width, canvas.height);
    this.device = { width: canvas.width, height: canvas.height };
    this.data = new Uint32Array(this.image.data.buffer);
    this.scratch = [];
  }

  /** Ends the writing of pixels, and readies the context for drawing in CSS pixels. */
  flush(): void {
    this.context.putImageData(this.image, 0, 0);
    this.context.setTransform(this.scale, 0, 0, this.scale, 0, 0);
    this.context.font = FONT;
    this.context.textBaseline = "middle";
  }

  pixelsOf(view: Span): Pixels {
    return {
      start: view.start,
      nsEach: (lengthOf(view) * this.boxWidth) / (this.width * this.scale),
      count: Math.ceil(this.device.width / this.boxWidth),
    };
  }

  /** Zeroed arrays with a value for each box, good until the next call. */
  layers(count: number): Float64Array[] {
    const boxes = Math.ceil(this.device.width / this.boxWidth);
    while (this.scratch.length < count) this.scratch.push(new Float64Array(boxes));
    return this.scratch.slice(0, count).map((layer) => layer.fill(0));
  }

  private deviceRows({ top, height }: Band): [number, number] {
    return [Math.round(top * this.scale), Math.round((top + height) * this.scale)];
  }

  fill(left: number, right: number, band: Band, colour: number): void {
    const { width, height } = this.device;
    const from = clamp(Math.floor(left * this.scale), 0, width);
    const to = clamp(Math.ceil(right * this.scale), 0, width);
    const [top, bottom] = this.deviceRows(band);
    for (let y = Math.max(0, top); y < Math.min(height, bottom); y++) {
      this.data.fill(colour, y * width + from, y * width + to);
    }
  }

  dot(left: number, right: number, band: Band, colour: number): void {
    const [top, bottom] = this.deviceRows(band);
    const boxAt = (x: number) => Math.ceil((clamp(x, 0, this.width) * this.scale) / this.boxWidth);
    for (let box = boxAt(left); box < boxAt(right); box++) {
      for (let y = top + 1; box % DOT_PERIOD === 0 && y < bottom; y += DOT_PERIOD * this.boxWidth) {
        this.fillBox(box, y, y + this.boxWidth, colour);
      }
    }
  }

  private fillBox(box: number, top: number, bottom: number, colour: number): void {
    const { data, boxWidth } = this;
    const { width, height } = this.device;
    const end = Math.min(height, bottom) * width;
    for (let x = box * boxWidth; x < Math.min((box + 1) * boxWidth, width); x++) {
      for (let at = Math.max(0, top) * width + x; at < end; at += width) data[at] = colour;
    }
  }

  /** Splits each box among its layers from the bottom up, in proportion to their amounts. */
  stack(band: Band, all: Float64Array[], how: Stacking): void {
    const [top, bottom] = this.deviceRows(band);
    const room = bottom - top;
    const sliver = Math.round(how.sliver * this.scale);
    const present = all.map(hasAny);
    const layers = all.filter((_, i) => present[i]);
    const bright = Uint32Array.from(how.colours.filter((_, i) => present[i]));
    const dimmed = how.dimmed && Uint32Array.from(how.dimmed.filter((_, i) => present[i]));
    const { full, lit } = how;
    const heights = new Int32Array(layers.length);
    for (let box = 0, boxes = layers[0]?.length ?? 0; box < boxes; box++) {
      let total = 0;
      for (let i = 0; i < layers.length; i++) total += layers[i][box];
      if (total <= 0) continue;
      const perAmount = room / Math.max(total, full);
      let used = 0;
      let tallest = 0;
      for (let i = 0; i < layers.length; i++) {
        const amount = layers[i][box];
        // `| 0` rounds much faster than Math.round.
        heights[i] = amount > 0 ? Math.max(sliver, (amount * perAmount + 0.5) | 0) : 0;
        used += heights[i];
        if (heights[i] > heights[tallest]) tallest = i;
      }
      if (used > room || total >= full * 0.999) heights[tallest] += room - used;
      const colours = dimmed && !lit?.[box] ? dimmed : bright;
      for (let i = 0, y = bottom; i < layers.length; y -= heights[i++]) {
        if (heights[i] > 0) this.fillBox(box, y - heights[i], y, colours[i]);
      }
    }
  }

  /** Fills the boxes that have anything. */
  cover(band: Band, amounts: Float64Array, colour: number): void {
    const [top, bottom] = this.deviceRows(band);
    for (let box = 0; box < amounts.length; box++) {
      if (amounts[box] > 0) this.fillBox(box, top, bottom, colour);
    }
  }

  /** Stripes the boxes whose amount is above `threshold`. */
  hatch(band: Band, amounts: Float64Array, threshold: number, colour: number): void {
    if (!hasAny(amounts)) return;
    const { width, height } = this.device;
    const [top, bottom] = this.deviceRows(band);
    const period = Math.round(HATCH_PERIOD * this.scale);
    for (let x = 0; x < width; x++) {
      if (amounts[Math.floor(x / this.boxWidth)] <= threshold) continue;
      for (let y = top + period - 1 - (x % period); y < bottom + this.boxWidth; y += period) {
        const last = Math.min(y, bottom - 1, height - 1);
        for (let row = Math.max(y - this.boxWidth + 1, top, 0); row <= last; row++) {
          this.data[row * width + x] = colour;
        }
      }
    }
  }
}
