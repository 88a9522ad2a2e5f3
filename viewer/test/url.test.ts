import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { fragmentOf, restore } from "../state/url";
import { barIds, sampleSession } from "./sample";

const GROUPS = [["app", "worker-a", "worker-b"], ["db", "db-writer"], ["idler"]];

test("a link brings back every choice", async () => {
  const [session, copy] = [sampleSession(GROUPS, 80), sampleSession(GROUPS, 80)];
  const span = { start: 10, end: 20 };
  session.toggleOpen("p1");
  session.togglePin("t2");
  session.rearrange({ query: "r & #", sort: "name", showIdle: true });
  session.reveal(session.timeline.thread(5));
  session.marks = [
    { ...span, kept: true },
    { start: 30, end: 40, kept: false },
  ];
  session.theme = "dark";
  session.camera.jumpTo({ start: 100, end: 300 });
  session.select({ kind: "range", span, threads: new Set([1, 4]), dragging: false, name: "a.b" });
  await restore(copy, fragmentOf(session));
  for (const part of ["choices", "marks", "selection", "scroll", "theme", "camera"] as const) {
    deepEqual(copy[part], session[part]);
  }
  equal(barIds(copy), barIds(session));
});

test("a link that names a range's rows gets their threads", async () => {
  const session = sampleSession(GROUPS);
  await restore(session, "#range=1_5&rows=p1.t2");
  equal(new URLSearchParams(fragmentOf(session)).get("threads"), "2-4");
});

test("the camera stays inside the trace, and zooms about its anchor", () => {
  const { camera } = sampleSession(GROUPS);
  camera.zoom(0.1, 0.25);
  deepEqual(camera.target, { start: 225, end: 325 });
  camera.pan(-100);
  deepEqual(camera.target, { start: 0, end: 100 });
  camera.zoom(100, 0.5);
  deepEqual(camera.target, camera.whole);
});
