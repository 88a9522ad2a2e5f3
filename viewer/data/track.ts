// One bar's or lane's data. Drawing takes what is loaded; questions wait for exact answers.

import type { Chunk, Item, Layering, Pixels } from "./chunk";
import { type Level, lengthOf, overlap, type Span } from "./manifest";
import { countUpTo } from "./search";
import type { Store } from "./store";

const LOOK_AHEAD = 32;

/** The first chunk that may touch `span`, and one past the last. */
function chunkRange(level: Level, span: Span): [number, number] {
  const { bounds } = level;
  if (!bounds.length || span.start > bounds[bounds.length - 1]) return [0, 0];
  const first = Math.max(0, countUpTo(bounds, Math.ceil(span.start) - 1) - 1);
  return [first, Math.min(bounds.length - 1, countUpTo(bounds, span.end))];
}

export function spanOf(pixels: Pixels): Span {
  return { start: pixels.start, end: pixels.start + pixels.count * pixels.nsEach };
}

export class Track {
  /** `levels` go from the finest to the coarsest. */
  constructor(
    private readonly store: Store,
    private readonly levels: Level[],
  ) {}

  get finestResolution(): number {
    return this.levels[0].resolution;
  }

  private levelFor(pixels: Pixels): number {
    let index = this.levels.length - 1;
    while (index > 0 && this.levels[index].resolution > pixels.nsEach) index--;
    return index;
  }

  private loadedChunks(level: Level, span: Span): Chunk[] | null {
    const [first, last] = chunkRange(level, span);
    const chunks = [];
    for (let nth = first; nth < last; nth++) {
      const chunk = this.store.peek(level, nth);
      if (chunk) chunks.push(chunk);
    }
    return chunks.length === last - first ? chunks : null;
  }

  /** Adds its amounts to `layers`, and notes in the store what it had to leave out. */
  spread(pixels: Pixels, layering: Layering, layers: Float64Array[]): void {
    for (const chunk of this.chunksToDraw(pixels)) chunk.spread(pixels, layering, layers);
  }

  /** A coarser level stands in for the right one only for the moment that a load usually takes. */
  private chunksToDraw(pixels: Pixels): Chunk[] {
    const span = spanOf(pixels);
    const index = this.levelFor(pixels);
    const level = this.levels[index];
    const [first, last] = chunkRange(level, span);
    const loaded = [];
    const absent = [];
    for (let nth = first; nth < last; nth++) {
      const chunk = this.store.peek(level, nth);
      if (chunk) loaded.push(chunk);
      else absent.push(nth);
    }
    if (absent.length && absent.every((nth) => this.store.expects(level, nth))) {
      for (const coarser of this.levels.slice(index + 1)) {
        const chunks = this.loadedChunks(coarser, span);
        if (chunks) return chunks;
      }
    }
    for (const nth of absent) {
      this.store.noteUndrawn({ start: level.bounds[nth], end: level.bounds[nth + 1] });
    }
    return loaded;
  }

  private loadedItemChunks(pixels: Pixels): Chunk[] | null {
    const level = this.levels[this.levelFor(pixels)];
    return level.resolution ? null : this.loadedChunks(level, spanOf(pixels));
  }

  /** The items in view, or null if they are more than `limit` or not loaded. */
  itemsInView(pixels: Pixels, limit: number): Item[] | null {
    const span = spanOf(pixels);
    const chunks = this.loadedItemChunks(pixels);
    if (!chunks) return null;
    const items = [];
    for (const chunk of chunks) {
      const [first, last] = chunk.touching(span);
      if (items.length + last - first > limit) return null;
      for (let i = first; i < last; i++) items.push(chunk.item(i));
    }
    return items;
  }

  /** The next few items that start after `time`, if they are loaded. */
  itemsAfter(time: number): Item[] {
    const [level] = this.levels;
    const nth = Math.max(0, countUpTo(level.bounds, time) - 1);
    const items: Item[] = [];
    for (let next = nth; next < level.bounds.length - 1 && items.length < LOOK_AHEAD; next++) {
      const chunk = this.store.peek(level, next);
      if (!chunk) break;
      let i = countUpTo(chunk.starts, time);
      while (i < chunk.length && items.length < LOOK_AHEAD) items.push(chunk.item(i++));
    }
    return items;
  }

  /** The items in view that are at least `width` pixels long. */
  wideItems(pixels: Pixels, width: number): Item[] {
    const view = spanOf(pixels);
    const shortest = width * pixels.nsEach;
    const items = [];
    for (const chunk of this.loadedItemChunks(pixels) ?? []) {
      const { starts, ends } = chunk;
      const [first, last] = chunk.touching(view);
      for (let i = first; i < last; ) {
        if (ends[i] - starts[i] >= shortest) items.push(chunk.item(i));
        i = countUpTo(ends, starts[i] + shortest - 1, i + 1);
      }
    }
    return items;
  }

  async item(index: number): Promise<Item | null> {
    const [level] = this.levels;
    if (!Number.isInteger(index) || index < 0 || index >= level.count) return null;
    const chunk = await this.store.get(level, Math.floor(index / level.perChunk));
    return chunk.item(index % level.perChunk);
  }

  /** The last item that starts at or before `time`. */
  async itemAt(time: number): Promise<Item | null> {
    const [level] = this.levels;
    const nth = Math.min(countUpTo(level.bounds, time), level.bounds.length - 1) - 1;
    if (nth < 0) return null;
    const chunk = await this.store.get(level, nth);
    return chunk.item(countUpTo(chunk.starts, time) - 1);
  }

  /** Visits the items that touch `span`, until `visit` returns false. */
  async eachItem(span: Span, visit: (item: Item) => boolean): Promise<void> {
    const [first, last] = chunkRange(this.levels[0], span);
    for (let nth = first; nth < last; nth++) {
      const chunk = await this.store.get(this.levels[0], nth);
      const [from, to] = chunk.touching(span);
      for (let i = from; i < to; i++) if (!visit(chunk.item(i))) return;
    }
  }

  /** Adds the amounts in `span` by key: whole boxes, and the finest level at the two ends. */
  async addTotals(span: Span, totals: Map<number, number>, index = this.levels.length - 1) {
    const [first, last] = chunkRange(this.levels[index], span);
    for (let nth = first; nth < last; nth++) {
      const chunk = await this.store.get(this.levels[index], nth);
      const [from, to] = chunk.touching(span);
      for (let i = from; i < to; i++) {
        const element = { start: chunk.starts[i], end: chunk.ends[i] };
        const inside = overlap(element, span);
        if (inside === lengthOf(element)) {
          chunk.addShares(i, 1, totals);
        } else if (index === 0) {
          chunk.addShares(i, inside / lengthOf(element), totals);
        } else if (inside) {
          const start = Math.max(element.start, span.start);
          await this.addTotals({ start, end: start + inside }, totals, 0);
        }
      }
    }
  }
}
