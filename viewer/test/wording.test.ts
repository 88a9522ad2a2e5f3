import { equal } from "node:assert/strict";
import { test } from "node:test";
import { shortResourceName } from "../data/wording";

test("a wait for a child is not captioned with a file among its arguments", () => {
  equal(shortResourceName({ kind: "child", name: "/usr/lib/gcc/cc1 a.c -o /tmp/a.s" }), "cc1");
  equal(shortResourceName({ kind: "file", name: "/srv/my data.db" }), "my data.db");
});
