import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { coverage, idsText, parseIds, threadsIn } from "../state/range";
import { barIds, sampleSession } from "./sample";

const GROUPS = [
  ["app", "worker-a", "worker-b"],
  ["db", "db-writer"],
  ["idler"],
  ["a-very-long-nam"],
];

test("rows follow the sort, the search and the idle threads", () => {
  const session = sampleSession(GROUPS);
  equal(barIds(session), "p0 t0 t1 t2 p1 t6");
  session.rearrange({ showIdle: true, sort: "cpu" });
  equal(barIds(session), "p1 t6 t5 p0 t2 t1 t0");
  session.rearrange({ sort: "tree", query: " WRITER " });
  equal(barIds(session), "p1 t4");
});

test("a search finds tids, command lines, and names that the kernel cut", () => {
  const session = sampleSession(GROUPS);
  const found = (query: string) => {
    session.rearrange({ query });
    return barIds(session);
  };
  equal(found("102"), "p0 t2");
  equal(found("/bin/db --flag"), "p1 t3 t4");
  equal(found("a-very-long-name-indeed"), "t6");
  equal(found("db-writer-2"), "");
});

test("what is closed in a search neither outlasts it nor changes the rows outside it", () => {
  const session = sampleSession(GROUPS);
  session.toggleOpen("p1");
  session.rearrange({ query: "writer" });
  equal(barIds(session), "p1 t4");
  session.toggleOpen("p1");
  equal(barIds(session), "p1");
  session.rearrange({ query: "write" });
  equal(barIds(session), "p1 t4");
  session.rearrange({ query: "" });
  equal(barIds(session), "p0 t0 t1 t2 p1 t3 t4 t6");
});

test("revealing a thread opens its process, also in a search that misses it", () => {
  const session = sampleSession(GROUPS);
  session.rearrange({ query: "worker-a" });
  session.reveal(session.timeline.thread(4));
  equal(barIds(session), "p0 t1 p1 t4");
});

test("a drag from a pinned row skips the rows scrolled out of sight", () => {
  const session = sampleSession([Array.from({ length: 50 }, (_, i) => `w${i}`)], 300);
  session.togglePin("t40");
  const { layout } = session;
  const crossed = layout.crossed(layout.indexOf("t11") ?? 0, layout.indexOf("t40") ?? 0, 11 * 22);
  deepEqual([...threadsIn(crossed, layout.rows)], [40, 10, 11]);
});

test("a bar is covered as far as its threads are counted", () => {
  const { layout } = sampleSession(GROUPS);
  const covered = (ids: number[]) => layout.rows.slice(1).map((row) => coverage(row, new Set(ids)));
  deepEqual(covered([1, 3]), ["none", "none", "all", "none", "some", "none"]);
  deepEqual(covered([0, 1, 2]), ["all", "all", "all", "all", "none", "none"]);
  deepEqual([...threadsIn(layout.rows.slice(0, 1), layout.rows)], [0, 1, 2, 3, 4, 6]);
});

test("ids go into runs and back, and nonsense is left out", () => {
  equal(idsText(new Set([9, 4, 3, 5, 0])), "0.3-5.9");
  deepEqual([...parseIds("0.3-5.9", 10)], [0, 3, 4, 5, 9]);
  deepEqual([...parseIds("x.-1.5-2..8-99999999999", 10)], [8, 9]);
});

test("where room is short, the path of causes stays in place and the CPUs scroll", () => {
  const session = sampleSession(GROUPS, 200);
  const { manifest } = session.timeline;
  manifest.requests = {
    count: 0,
    noun: "",
    plural: "",
    hasChosen: false,
    lanes: [],
    causes: [],
    slowest: [],
  };
  manifest.cpus = Array.from({ length: 8 }, () => ({ name: "", turns: 0, gaps: null }));
  session.togglePin("t1");
  const { rows, fixedCount } = session.layout;
  deepEqual(
    rows.slice(0, fixedCount + 1).map(({ id }) => id),
    ["requests", "path", "t1", "cpu0"],
  );
  equal(fixedCount, 3);
});
