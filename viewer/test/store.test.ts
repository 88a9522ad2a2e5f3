import { deepEqual, equal, rejects } from "node:assert/strict";
import { test } from "node:test";
import { deflateSync } from "node:zlib";
import { pause, type Source } from "../data/source";
import { Store } from "../data/store";
import { Track } from "../data/track";

/** One box, of columns one byte wide: its start, gap, length, share count, key and amount. */
function box(start: number, length: number, amount: number) {
  const values = [start, 0, length, 1, 0, amount];
  return deflateSync(Uint8Array.from(values.flatMap((value) => [1, 1, 0, 0, 0, value])));
}

/** Two fine chunks with 10 and 30, and a coarse one with their sum. */
const CHUNKS = [box(0, 100, 10), box(100, 100, 30), box(0, 200, 40)];
const FINE = { resolution: 1, chunk: 0, perChunk: 1, count: 2, bounds: [0, 100, 200] };
const COARSE = { resolution: 200, chunk: 2, perChunk: 1, count: 1, bounds: [0, 200] };

async function trackWith(second: Source) {
  const store = new Store((id) => (id === 1 ? second(id) : Promise.resolve(CHUNKS[id])));
  await Promise.all([store.get(FINE, 0), store.get(COARSE, 0)]);
  const track = new Track(store, [FINE, COARSE]);
  const draw = () => {
    const layer = new Float64Array(2);
    track.spread({ start: 0, nsEach: 100, count: 2 }, { count: 1, layerOf: () => 0 }, [layer]);
    return { amounts: [...layer], undrawn: store.takeUndrawn() };
  };
  return { store, draw };
}

test("an average stands in for a moment, and then the lack is told until the chunk comes", async () => {
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  const { store, draw } = await trackWith((id) => held.then(() => CHUNKS[id]));
  deepEqual(draw(), { amounts: [20, 20], undrawn: [] });
  while (!store.late) await pause(10);
  deepEqual(draw(), { amounts: [10, 0], undrawn: [{ start: 100, end: 200 }] });
  release();
  await store.get(FINE, 1);
  deepEqual(draw(), { amounts: [10, 30], undrawn: [] });
});

test("a chunk that cannot be had is not asked for at every frame", async () => {
  let asked = 0;
  const { store, draw } = await trackWith(async () => {
    asked++;
    return Uint8Array.of(1, 2, 3);
  });
  await rejects(store.get(FINE, 1), /damaged/);
  deepEqual(draw(), { amounts: [10, 0], undrawn: [{ start: 100, end: 200 }] });
  equal(asked, 1);
});
