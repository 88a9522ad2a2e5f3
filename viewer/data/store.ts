// Loads chunks and keeps the recently used ones.

import { Chunk } from "./chunk";
import { readColumns } from "./columns";
import type { Level } from "./manifest";
import { chunkBytes } from "./source";

const MAX_LOADS = 6;
/** About 50 bytes each. */
const MAX_ELEMENTS = 4_000_000;

export class Store {
  onLoad = () => {};
  onError = (_error: Error) => {};
  private readonly cache = new Map<number, { chunk: Chunk; frame: number }>();
  private readonly loads = new Map<number, Promise<Chunk>>();
  private wanted: [Level, number][] = [];
  private elements = 0;
  private frame = 0;
  private failed = false;

  get busy(): boolean {
    return this.loads.size > 0;
  }

  /** What earlier frames asked for and has not begun to load is no longer wanted. */
  beginFrame(): void {
    this.frame++;
    this.wanted = [];
  }

  /** The chunk if it is here; else `onLoad` is called once it is. */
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
    const load = this.load(level, nth).finally(() => {
      this.loads.delete(id);
      this.loadWanted();
    });
    this.loads.set(id, load);
    return load;
  }

  private async load(level: Level, nth: number): Promise<Chunk> {
    const id = level.chunk + nth;
    const columns = readColumns(await chunkBytes(id));
    const chunk = new Chunk(columns, level.resolution ? null : nth * level.perChunk);
    this.elements += chunk.length;
    this.evict();
    this.cache.set(id, { chunk, frame: this.frame - 1 });
    return chunk;
  }

  private loadWanted(): void {
    while (!this.failed && this.loads.size < MAX_LOADS) {
      const next = this.wanted.shift();
      if (!next) return;
      this.get(...next).then(this.onLoad, (error) => {
        this.failed = true;
        this.onError(error);
      });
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
