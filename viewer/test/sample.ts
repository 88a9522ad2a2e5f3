// A timeline of rows alone, with no tracks.

import type { Manifest, Process, Thread } from "../data/manifest";
import { Timeline } from "../data/timeline";
import { Session } from "../state/session";

const SPAN = { start: 0, end: 1000 };

function thread(id: number, name: string): Thread {
  return {
    id,
    tid: 100 + id,
    parent: null,
    name,
    names: [],
    span: SPAN,
    ns: [id, 0, 0, 0, 0, 0, 0],
    born: false,
    idle: name === "idler",
    inFocus: false,
    role: null,
    vcpu: null,
    states: null,
    flushes: null,
    flushWaits: null,
    samples: null,
    markers: [],
    markerNames: [],
  };
}

/** `groups` has the names of each process's threads. Thread ids count through them all. */
export function sampleSession(groups: string[][], height = 600): Session {
  const threads = groups.flat().map((name, id) => thread(id, name));
  let next = 0;
  const processes = groups.map((names, id): Process => {
    const members = names.map(() => next++);
    return {
      id,
      pid: 100 + members[0],
      vm: null,
      name: names[0],
      hint: null,
      threads: members,
      command: `/bin/${names[0]} --flag`,
      span: SPAN,
      depth: 0,
      sum: null,
      idle: names[0] === "idler",
      open: id === 0,
    };
  });
  const manifest: Manifest = {
    title: "",
    span: SPAN,
    caveats: [],
    warnings: [],
    kinds: [],
    report: null,
    requests: null,
    threads,
    processes,
    overview: 0,
    cpus: [],
    allCpus: null,
    gapsAnywhere: null,
    disks: [],
    interrupts: [],
    sources: [],
    sites: [],
    tracks: [],
    has: { blockEvents: false, stacks: false, iowait: true, allTasks: true },
  };
  const session = new Session(new Timeline(manifest, () => Promise.reject(new Error("no data"))));
  session.resize(1000, height);
  return session;
}

/** The ids of the bars, from the top. */
export function barIds({ layout }: Session): string {
  return layout.rows
    .filter(({ id }) => /^[pt]\d/.test(id))
    .map(({ id }) => id)
    .join(" ");
}
