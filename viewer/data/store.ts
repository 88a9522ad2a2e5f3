// Loads chunks and keeps the recently used ones.

import { Chunk } from "./chunk";
import { readColumns } from "./columns";
import type { Level, Span } from "./manifest";
import { chunkBytes, type Source } from "./source";

const MAX_LOADS = 6;
/** About 50 bytes each. */
const MAX_ELEMENTS = 4_000_000;
/** A load that takes longer is late. Marking every shorter one would make zooming flicker. */
const GRACE_MS = 150;

export class Store {
  /** Called when a chunk has come, has failed or has become late. */
  onChange = () => {};
  onError = (_error: Error) => {};
  private readonly cache = new Map<number, { chunk: Chunk; frame: number }>();
  private readonly loads = new Map<number, Promise<Chunk>>();
  private readonly lateLoads = new Set<number>();
  private readonly failures = new Set<number>();
  private wanted: [Level, number][] = [];
  private undrawn: Span[] = [];
  private elements = 0;
  private frame = 0;

  constructor(readonly source: Source) {}

  get busy(): boolean {
    return this.loads.size > 0;
  }

  get late(): boolean {
    return this.lateLoads.size > 0;
  }

  /** Whether a chunk that is not here can be expected in a moment. */
  expects(level: Level, nth: number): boolean {
    return !this.late && !this.failures.has(level.chunk + nth);
  }

  /** What earlier frames asked for and has not begun to load is no longer wanted. */
  beginFrame(): void {
    this.frame++;
    this.wanted = [];
  }

  /** A track left this time out of the picture, for want of a chunk. */
  noteUndrawn(span: Span): void {
    this.undrawn.push(span);
  }

  /** What was noted since the last call. */
  takeUndrawn(): Span[] {
    return this.undrawn.splice(0);
  }

  /** The chunk if it is here; else `onChange` is called once it is. */
  peek(level: Level, nth: number): Chunk | null {
    const entry = this.cache.get(level.chunk + nth);
    if (entry) {
      entry.frame = this.frame;
      return entry.chunk;
    }
    this.wanted.push([level, nth]);
    this.loadWanted();
    return null;
  }

  async get(level: Level, nth: number): Promise<Chunk> {
    const id = level.chunk + nth;
    const known = this.cache.get(id)?.chunk ?? this.loads.get(id);
    if (known) return known;
    const timer = setTimeout(() => {
      this.lateLoads.add(id);
      this.onChange();
    }, GRACE_MS);
    const load = this.load(level, nth).finally(() => {
      clearTimeout(timer);
      this.loads.delete(id);
      this.lateLoads.delete(id);
      if (!this.cache.has(id)) this.failures.add(id);
      this.loadWanted();
      this.onChange();
    });
    this.loads.set(id, load);
    return load;
  }

  private async load(level: Level, nth: number): Promise<Chunk> {
    const id = level.chunk + nth;
    const columns = readColumns(await chunkBytes(this.source, id));
    const chunk = new Chunk(columns, level.resolution ? null : nth * level.perChunk);
    this.elements += chunk.length;
    this.evict();
    this.cache.set(id, { chunk, frame: this.frame - 1 });
    return chunk;
  }

  private loadWanted(): void {
    while (this.loads.size < MAX_LOADS) {
      const next = this.wanted.shift();
      if (!next) return;
      const [level, nth] = next;
      if (!this.failures.has(level.chunk + nth)) this.get(level, nth).catch(this.onError);
    }
  }

  /** Spares what is on screen, however much that is. */
  private evict(): void {
    if (this.elements <= MAX_ELEMENTS) return;
    const oldestFirst = [...this.cache].sort((a, b) => a[1].frame - b[1].frame);
    for (const [id, { chunk, frame }] of oldestFirst) {
      if (this.elements <= MAX_ELEMENTS * 0.8 || frame === this.frame) return;
      this.cache.delete(id);
      this.elements -= chunk.length;
    }
  }
}
