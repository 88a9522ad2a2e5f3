/** What src/present/flame/graph_data.c puts in the SVG. */

/** In the order of NodeKind. */
export const KINDS = ["thread", "user", "kernel", "remark", "waker"] as const;
export type Kind = (typeof KINDS)[number];

export interface Activity {
  name: string;
  label: string;
  /** What its count is of, in the singular. */
  counts: string | null;
  user: string;
  kernel: string;
}

export interface Sizes {
  top: number;
  margin: number;
  row: number;
  footer: number;
  character: number;
  inset: number;
}

type Self = [activity: number, weight: number, count: number];
/** `name` and `module` are indexes of the strings. A caller comes before its callees. */
export type FrameData = [caller: number, kind: number, name: number, module: number, ...Self[]];

export interface GraphData {
  /** Null for nanoseconds. */
  unit: string | null;
  differential: boolean;
  reversed: boolean;
  icicle: boolean;
  wakerColor: string;
  sizes: Sizes;
  activities: Activity[];
  strings: string[];
  frames: FrameData[];
}
