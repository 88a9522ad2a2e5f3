// A decoded piece of a track, as src/present/timeline/chunks.c wrote it.

import type { Span } from "./manifest";
import { countUpTo, countUpToNear } from "./search";

/** An interval, a turn on a CPU, a step of the path, a flush, a sample or an interrupt. */
export interface Item extends Span {
  index: number;
  extra: number;
  key: number;
  other: number | null;
  cpu: number | null;
  source: number | null;
  stack: number;
  wakerStack: number;
  /** Of a flush: shared by an origin and its remotes, or 0. It has the same column. */
  broadcast: number;
  number: number;
  wake: number;
  flags: number;
}

/** Sorts a track's keys into the layers that are drawn; -1 leaves a key out. */
export interface Layering {
  count: number;
  layerOf(key: number): number;
}

/** The time that a row of pixels covers. */
export interface Pixels {
  start: number;
  nsEach: number;
  count: number;
}

/** Above this many shares to a pixel, running totals are faster than a walk. */
const WALK_LIMIT = 2;

/** Room to work in: for each edge between pixels, the element that it falls in, and how far. */
let places = new Uint32Array(0);
let fractions = new Float64Array(0);

function fromOne(value: number): number | null {
  return value ? value - 1 : null;
}

/** Elements in time order, each with one or more shares: an amount under a key. */
export class Chunk {
  readonly starts: Float64Array;
  readonly ends: Float64Array;
  private readonly firstShares: Uint32Array;
  private readonly keys: Uint32Array;
  private readonly amounts: Float64Array;
  private readonly attributesOf: Uint16Array | null = null;
  private readonly attributes: Float64Array[] = [];
  private readonly runningTotals = new WeakMap<Layering, (Float64Array | undefined)[]>();

  /** `firstIndex` is that of its first item in the track, or null if it holds boxes. */
  constructor(
    columns: Float64Array[],
    readonly firstIndex: number | null,
  ) {
    const [[origin], gaps, lengths, ...rest] = columns;
    const count = lengths.length;
    this.firstShares = new Uint32Array(count + 1);
    if (firstIndex === null) {
      const [shareCounts, keys, amounts] = rest;
      for (let i = 0; i < count; i++)
        this.firstShares[i + 1] = this.firstShares[i] + shareCounts[i];
      this.keys = new Uint32Array(keys);
      this.amounts = amounts;
    } else {
      const [extras, attributesOf, ...attributes] = rest;
      this.keys = new Uint32Array(count);
      for (let i = 0; i < count; i++) {
        this.firstShares[i + 1] = i + 1;
        this.keys[i] = attributes[0][attributesOf[i]];
        extras[i] += lengths[i];
      }
      this.amounts = extras;
      this.attributesOf = new Uint16Array(attributesOf);
      this.attributes = attributes;
    }
    // The two columns become the starts and the ends in place.
    for (let i = 0, time = origin; i < count; i++) {
      gaps[i] += time;
      lengths[i] += gaps[i];
      time = lengths[i];
    }
    this.starts = gaps;
    this.ends = lengths;
  }

  get length(): number {
    return this.starts.length;
  }

  item(i: number): Item {
    if (!this.attributesOf || this.firstIndex === null) throw new Error("a summary has no items");
    const place = this.attributesOf[i];
    const [key, other, cpu, source, stack, wakerStack, number, wake, flags] = this.attributes;
    return {
      index: this.firstIndex + i,
      start: this.starts[i],
      end: this.ends[i],
      extra: this.amounts[i] - (this.ends[i] - this.starts[i]),
      key: key[place],
      other: fromOne(other[place]),
      cpu: fromOne(cpu[place]),
      source: fromOne(source[place]),
      stack: stack[place],
      wakerStack: wakerStack[place],
      broadcast: wakerStack[place],
      number: number[place],
      wake: wake[place],
      flags: flags[place],
    };
  }

  /** The first element that touches `span`, and one past the last. */
  touching(span: Span): [number, number] {
    return [countUpTo(this.ends, Math.ceil(span.start) - 1), countUpTo(this.starts, span.end)];
  }

  addShares(i: number, fraction: number, totals: Map<number, number>): void {
    for (let share = this.firstShares[i]; share < this.firstShares[i + 1]; share++) {
      const key = this.keys[share];
      totals.set(key, (totals.get(key) ?? 0) + this.amounts[share] * fraction);
    }
  }

  /** Adds to each layer's pixels the amounts that fall into them, at a cost bounded by pixels. */
  spread(pixels: Pixels, layering: Layering, layers: Float64Array[]): void {
    const pixelAt = (time: number) => (time - pixels.start) / pixels.nsEach;
    const from = Math.max(0, Math.floor(pixelAt(this.starts[0])));
    const to = Math.min(pixels.count, Math.floor(pixelAt(this.ends[this.length - 1])) + 1);
    const [first, last] = this.touching({
      start: pixels.start,
      end: pixels.start + pixels.count * pixels.nsEach,
    });
    if (this.firstShares[last] - this.firstShares[first] > WALK_LIMIT * (to - from)) {
      this.spreadByTotals(pixels, from, to, layering, layers);
      return;
    }
    for (let i = first; i < last; i++) {
      for (let share = this.firstShares[i]; share < this.firstShares[i + 1]; share++) {
        const layer = layering.layerOf(this.keys[share]);
        if (layer < 0) continue;
        const [left, right] = [pixelAt(this.starts[i]), pixelAt(this.ends[i])];
        spreadEvenly(this.amounts[share], left, right, layers[layer], pixels.count);
      }
    }
  }

  private spreadByTotals(
    pixels: Pixels,
    from: number,
    to: number,
    layering: Layering,
    layers: Float64Array[],
  ): void {
    const { starts, ends } = this;
    if (places.length <= to)
      [places, fractions] = [new Uint32Array(to + 1), new Float64Array(to + 1)];
    for (let edge = from, i = 0; edge <= to; edge++) {
      const time = pixels.start + edge * pixels.nsEach;
      i = countUpToNear(ends, Math.ceil(time) - 1, i);
      places[edge] = i;
      fractions[edge] =
        i < ends.length && time > starts[i] ? (time - starts[i]) / (ends[i] - starts[i]) : 0;
    }
    for (const [index, totals] of this.totalsFor(layering).entries()) {
      const layer = layers[index];
      for (let edge = from, before = 0; totals && edge <= to; edge++) {
        const i = places[edge];
        const total = fractions[edge]
          ? totals[i] + (totals[i + 1] - totals[i]) * fractions[edge]
          : totals[i];
        if (edge > from) layer[edge - 1] += total - before;
        before = total;
      }
    }
  }

  /** For each layer that the chunk has, the amount before each element. */
  private totalsFor(layering: Layering): (Float64Array | undefined)[] {
    const known = this.runningTotals.get(layering);
    if (known) return known;
    const byLayer: (Float64Array | undefined)[] = new Array(layering.count);
    for (let i = 0; i < this.length; i++) {
      for (let share = this.firstShares[i]; share < this.firstShares[i + 1]; share++) {
        const layer = layering.layerOf(this.keys[share]);
        if (layer < 0) continue;
        const totals = byLayer[layer] ?? new Float64Array(this.length + 1);
        totals[i + 1] += this.amounts[share];
        byLayer[layer] = totals;
      }
    }
    for (const totals of byLayer) {
      for (let i = 0; totals && i < this.length; i++) totals[i + 1] += totals[i];
    }
    this.runningTotals.set(layering, byLayer);
    return byLayer;
  }
}

export function spreadEvenly(
  amount: number,
  left: number,
  right: number,
  to: Float64Array,
  count: number,
) {
  if (Math.floor(left) === Math.floor(right)) {
    if (left >= 0 && left < count) to[Math.floor(left)] += amount;
    return;
  }
  const each = amount / (right - left);
  const end = Math.min(count, Math.ceil(right));
  for (let x = Math.max(0, Math.floor(left)); x < end; x++) {
    to[x] += each * (Math.min(right, x + 1) - Math.max(left, x));
  }
}
