// Where the rows are. The lanes and the pinned rows stay in place while the rest scrolls.

import type { Thread } from "../data/manifest";
import { countUpTo } from "../data/search";
import type { Timeline } from "../data/timeline";
import { laneRows, pinnedRows, processRows, type Row, type RowChoices } from "./rows";

/** A row on screen; `top` is from the top of the stage. */
export interface Placed {
  row: Row;
  top: number;
  fixed: boolean;
}

const MAX_FIXED_SHARE = 0.55;

function heightOf(rows: Row[]): number {
  return rows.reduce((sum, row) => sum + row.height, 0);
}

export class Layout {
  readonly rows: Row[];
  readonly idleCount: number;
  readonly fixedCount: number;
  /** Of each row, with nothing scrolled, and then the bottom of the last. */
  private readonly tops = [0];
  private readonly indexById = new Map<string, number>();

  constructor(
    private readonly timeline: Timeline,
    choices: RowChoices,
    stageHeight: number,
  ) {
    const lanes = laneRows(timeline, choices);
    const pinned = pinnedRows(timeline, choices);
    const { rows, idle } = processRows(timeline, choices);
    const room = stageHeight * MAX_FIXED_SHARE;
    // Where room is short, the machine's lanes scroll away first, and then the answer's.
    const answer = lanes.filter(({ kind }) => kind === "requests" || kind === "path");
    const fixed =
      [lanes.concat(pinned), answer.concat(pinned), pinned].find(
        (some) => heightOf(some) <= room,
      ) ?? [];
    const loose = pinned.concat(lanes).filter((row) => !fixed.includes(row));
    this.rows = fixed.concat(loose, rows);
    this.idleCount = idle;
    this.fixedCount = fixed.length;
    for (const [index, row] of this.rows.entries()) {
      this.tops.push(this.tops[index] + row.height);
      if (!this.indexById.has(row.id)) this.indexById.set(row.id, index);
    }
  }

  get height(): number {
    return this.tops[this.rows.length];
  }

  get fixedHeight(): number {
    return this.tops[this.fixedCount];
  }

  place(index: number, scroll: number): Placed {
    const fixed = index < this.fixedCount;
    return { row: this.rows[index], top: this.tops[index] - (fixed ? 0 : scroll), fixed };
  }

  /** The rows on screen. The fixed ones come last, since they cover the others. */
  visible(scroll: number, stageHeight: number): Placed[] {
    const placed = [];
    const first = Math.max(this.fixedCount, countUpTo(this.tops, scroll + this.fixedHeight) - 1);
    for (let i = first; i < this.rows.length && this.tops[i] < scroll + stageHeight; i++) {
      placed.push(this.place(i, scroll));
    }
    for (let i = 0; i < this.fixedCount; i++) placed.push(this.place(i, scroll));
    return placed;
  }

  /** May be the number of rows, below the last. */
  indexAt(y: number, scroll: number): number {
    return Math.max(0, countUpTo(this.tops, y < this.fixedHeight ? y : y + scroll) - 1);
  }

  indexOf(id: string): number | undefined {
    return this.indexById.get(id);
  }

  /** The thread's own row, or else its process's. */
  indexOfThread(thread: Thread): number | undefined {
    return this.indexOf(`t${thread.id}`) ?? this.indexOf(`p${this.timeline.processOf(thread)?.id}`);
  }

  /** The rows that a drag from one to the other crosses: not those scrolled under the fixed ones. */
  crossed(from: number, to: number, scroll: number): Row[] {
    const [first, last] = [Math.min(from, to), Math.max(from, to)];
    if (first >= this.fixedCount || last < this.fixedCount) return this.rows.slice(first, last + 1);
    const firstInSight = Math.min(last, this.indexAt(this.fixedHeight, scroll));
    return [...this.rows.slice(first, this.fixedCount), ...this.rows.slice(firstInSight, last + 1)];
  }
}
