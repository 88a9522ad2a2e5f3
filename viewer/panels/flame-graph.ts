// A range's flame graph, root on top. A click zooms to a frame, and one on its callers zooms out.

import type { FlameNode } from "../data/range";
import { formatDuration, STATE_NAMES } from "../data/wording";
import { STATE_COLOURS } from "../render/palette";
import { element } from "./dom";

const FRAME_HEIGHT = 17;
const MIN_SHARE = 0.003;

function frameBox(node: FlameNode, depth: number, left: number, share: number): HTMLElement {
  const largest = node.byKey.indexOf(Math.max(...node.byKey));
  const box = element("div", STATE_COLOURS[largest], node.name);
  const parts = node.byKey.flatMap((ns, key) =>
    ns ? [`${STATE_NAMES[key]} ${formatDuration(ns)}`] : [],
  );
  box.title = `${node.name}\n${parts.join("\n")}`;
  box.style.cssText = `top:${depth * FRAME_HEIGHT}px;left:${left * 100}%;width:${share * 100}%`;
  return box;
}

export function flameGraph(root: FlameNode): HTMLElement {
  const graph = element("div", "flame");
  const show = (zoomed: FlameNode[]) => {
    const total = zoomed[zoomed.length - 1].ns;
    const add = (path: FlameNode[], left: number) => {
      const node = path[path.length - 1];
      const box = frameBox(node, path.length - 1, left, Math.min(node.ns / total, 1));
      box.addEventListener("click", () => show(path));
      graph.append(box);
      const next = zoomed[path.length];
      let x = left;
      for (const child of next ? [next] : [...node.children.values()].sort((a, b) => b.ns - a.ns)) {
        if (child.ns / total < MIN_SHARE) break;
        add([...path, child], x);
        x += child.ns / total;
      }
    };
    graph.replaceChildren();
    if (total) add([root], 0);
  };
  show([root]);
  return graph;
}
