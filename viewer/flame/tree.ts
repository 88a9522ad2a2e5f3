/** The frames as a tree. Nothing here recurses, since a stack may be of any depth. */
import { type GraphData, KINDS, type Kind } from "./data";

export interface Amount {
  weight: number;
  count: number;
}

/** By activity. */
export type Amounts = Map<number, Amount>;

export interface Frame {
  name: string;
  module: string;
  kind: Kind;
  caller: Frame | null;
  callees: Frame[];
  depth: number;
  self: Amounts;
  total: Amounts;
  /** The sum of `total`. */
  width: number;
  /** The activity with most of it. */
  main: number;
}

export interface Tree {
  root: Frame;
  /** Each before its callees. */
  frames: Frame[];
}

type Label = Pick<Frame, "name" | "module" | "kind">;

function newFrame({ name, module, kind }: Label, caller: Frame | null): Frame {
  const frame: Frame = {
    name,
    module,
    kind,
    caller,
    callees: [],
    depth: caller ? caller.depth + 1 : 0,
    self: new Map(),
    total: new Map(),
    width: 0,
    main: 0,
  };
  caller?.callees.push(frame);
  return frame;
}

function addAmounts(sums: Amounts, more: Amounts): void {
  for (const [activity, { weight, count }] of more) {
    const sum = sums.get(activity) ?? { weight: 0, count: 0 };
    sums.set(activity, { weight: sum.weight + weight, count: sum.count + count });
  }
}

function addUp(frames: Frame[]): Tree {
  for (const frame of [...frames].reverse()) {
    addAmounts(frame.total, frame.self);
    frame.total = new Map([...frame.total].sort(([a], [b]) => a - b));
    let most = 0;
    for (const [activity, { weight }] of frame.total) {
      frame.width += weight;
      if (weight > most) [frame.main, most] = [activity, weight];
    }
    if (frame.caller) addAmounts(frame.caller.total, frame.total);
    frame.callees.sort((a, b) => a.main - b.main || (a.name < b.name ? -1 : 1));
  }
  const [root] = frames;
  if (!root) throw new Error("the graph has no root");
  return { root, frames };
}

export function readTree(data: GraphData): Tree {
  const frames: Frame[] = [];
  for (const [caller, kind, name, module, ...self] of data.frames) {
    const label = {
      name: data.strings[name] ?? "",
      module: data.strings[module] ?? "",
      kind: KINDS[kind] ?? "user",
    };
    const frame = newFrame(label, frames[caller] ?? null);
    for (const [activity, weight, count] of self) frame.self.set(activity, { weight, count });
    frames.push(frame);
  }
  return addUp(frames);
}

/** Each stack from its other end. */
export function reverseTree(tree: Tree): Tree {
  const root = newFrame(tree.root, null);
  const frames = [root];
  const callees = new Map<Frame, Map<string, Frame>>();
  for (const leaf of tree.frames) {
    if (leaf.self.size === 0) continue;
    let tip = root;
    for (let frame = leaf; frame.caller; frame = frame.caller) {
      const known = callees.get(tip) ?? new Map<string, Frame>();
      callees.set(tip, known);
      const key = `${frame.kind} ${frame.name}`;
      const next = known.get(key) ?? newFrame(frame, tip);
      if (!known.has(key)) frames.push(next);
      known.set(key, next);
      tip = next;
    }
    addAmounts(tip.self, leaf.self);
  }
  return addUp(frames);
}
