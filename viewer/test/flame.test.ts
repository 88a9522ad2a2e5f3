import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import type { GraphData, Settings } from "../flame/data";
import { fitName } from "../flame/label";
import { Profile, weightOf } from "../flame/profile";
import type { Frame } from "../flame/tree";
import { View } from "../flame/view";

const NAMES = ["all", "main", "parse", "read", "sort"];
/** main 1, main;parse;read 1000, main;sort 100 and main;sort;read 2. */
const DATA: GraphData = {
  settings: { icicle: false, reversed: false } as Settings,
  labels: NAMES.map((name) => [1, name, ""]),
  frames: [0, 0, 1, 1, 1, 2, 1, 3, 3, 4, 1, 3],
  stacks: [1, 0, 1, 1, 3, 0, 1000, 1, 4, 0, 100, 1, 5, 0, 2, 1],
};

function newView(): View {
  return new View(new Profile(DATA), DATA.settings);
}

function outline({ label, width, callees }: Frame): string {
  return `${label.name} ${width}${callees.length ? ` (${callees.map(outline).join(", ")})` : ""}`;
}

test("the same stacks make the tree in either direction", () => {
  const view = newView();
  equal(outline(view.root), "all 1103 (main 1103 (parse 1000 (read 1000), sort 102 (read 2)))");
  view.setReversed(true);
  equal(
    outline(view.root),
    "all 1103 (main 1, read 1002 (parse 1000 (main 1000), sort 2 (main 2)), sort 100 (main 100))",
  );
});

test("a match counts wherever it is in the stack", () => {
  const view = newView();
  const sort = view.root.follow([1, 4]);
  const matched = (query: string) => {
    view.setQuery(query);
    return [view.root, sort].map((frame) => weightOf(view.search?.amountIn(frame) ?? new Map()));
  };
  deepEqual(matched("main"), [1103, 102]);
  deepEqual(matched("read"), [1002, 2]);
  deepEqual(matched("sort|read"), [1102, 102]);
  deepEqual(matched("all"), [0, 0]);
});

test("hits come heaviest first and go round, each zoomed to no further than it needs", () => {
  const view = newView();
  view.setQuery("read");
  const steps = [1, 2, 3].map(() => {
    view.toNextHit();
    return [view.current?.width, view.zoomed.label.name];
  });
  deepEqual(steps, [
    [1000, "all"],
    [2, "read"],
    [1000, "all"],
  ]);
});

test("a link brings back the view, and a damaged one as much as it can", () => {
  const [view, copy] = [newView(), newView()];
  view.setReversed(true);
  view.setQuery("a&b");
  view.zoomed = view.root.follow([3, 4]);
  copy.restore(view.fragment);
  deepEqual([copy.reversed, copy.query, copy.zoomed.width], [true, "a&b", 2]);
  copy.restore("#zoom=1.99.x");
  deepEqual([copy.reversed, copy.zoomed.label.name], [false, "main"]);
});

test("a label loses its scopes before its end", () => {
  const fitted = [30, 17, 8, 4].map((columns) => fitName("std::vector<…>::erase", columns));
  deepEqual(fitted, ["std::vector<…>::erase", "…vector<…>::erase", "…erase", "…er…"]);
  equal(fitName("漢字漢字", 6), "漢字…");
});
