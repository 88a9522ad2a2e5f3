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

export interface Heading {
  title: string;
  subtitle: string;
  caveats: string;
  legend: { color: string | null; label: string; amount: string }[];
}

export interface Settings {
  /** Null for nanoseconds. */
  unit: string | null;
  differential: boolean;
  /** These two say in which view the graph opens. */
  reversed: boolean;
  icicle: boolean;
  wakerColor: string;
  sizes: Record<"margin" | "row" | "footer" | "character" | "inset", number>;
  activities: Activity[];
  heading: Heading;
}

/** Every stack of the profile, from the thread to the innermost frame. */
export interface GraphData {
  settings: Settings;
  labels: [kind: number, name: string, module: string, short?: string][];
  /** Two numbers each: how many frames back its caller is, and its label. The first is the root,
   * and each comes just before all that it calls. */
  frames: number[];
  /** Four numbers each, in the order of the first: innermost frame, activity, weight and count. */
  stacks: number[];
}
