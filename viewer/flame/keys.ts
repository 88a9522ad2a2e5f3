/** Where the arrow keys lead from a frame. */
import type { Placed } from "./draw";
import type { Frame } from "./tree";
import type { View } from "./view";

/** Only among what is drawn. The first press goes to the frame that is zoomed to. */
export function frameTowards(key: string, view: View, placed: Placed[]): Frame {
  const from = placed.find(({ frame }) => frame === view.current);
  if (!from) return view.zoomed;
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const row = placed.filter(({ frame }) => frame.depth === from.frame.depth);
    row.sort((a, b) => a.x - b.x);
    return (row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)] ?? from).frame;
  }
  if ((key === "ArrowUp") === view.icicle) return from.frame.caller ?? from.frame;
  const callees = placed.filter(({ frame }) => frame.caller === from.frame);
  return (callees.sort((a, b) => b.width - a.width)[0] ?? from).frame;
}
