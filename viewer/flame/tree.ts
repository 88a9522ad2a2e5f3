/**
 * The frames of one view. A frame is a run of the tree's list of stacks, and its callees divide that
 * run when they are first asked for. So only what is drawn or searched is ever built, and the
 * reversed view costs no more than the other. Nothing recurses, since a stack may be of any depth.
 */
import { type Amounts, type Label, type Profile, weightOf } from "./profile";

/** Some stacks that agree so far. `divide` may reorder them, and is called once. */
interface Part {
  label: Label;
  stacks: Uint32Array;
  divide(): Part[];
}

export class Frame {
  readonly label: Label;
  readonly stacks: Uint32Array;
  readonly depth: number;
  readonly total: Amounts;
  /** The sum of `total`. */
  readonly width: number;
  /** The activity with most of it. */
  readonly main: number;
  private divided: Frame[] | null = null;

  constructor(
    private readonly profile: Profile,
    private readonly part: Part,
    readonly caller: Frame | null,
  ) {
    this.label = part.label;
    this.stacks = part.stacks;
    this.depth = caller ? caller.depth + 1 : 0;
    this.total =
      caller?.stacks.length === part.stacks.length ? caller.total : profile.sum(part.stacks);
    this.width = weightOf(this.total);
    const [most] = [...this.total].sort((a, b) => b[1].weight - a[1].weight);
    this.main = most?.[0] ?? 0;
  }

  /** From left to right. */
  get callees(): Frame[] {
    this.divided ??= this.part
      .divide()
      .map((part) => new Frame(this.profile, part, this))
      .sort((a, b) => a.main - b.main || (a.label.name < b.label.name ? -1 : 1));
    return this.divided;
  }

  /** The labels that lead from the root to here. */
  get path(): number[] {
    const ids = [];
    for (let frame: Frame = this; frame.caller; frame = frame.caller) ids.push(frame.label.id);
    return ids.reverse();
  }

  /** As far along the path as it can be followed. */
  follow(path: number[]): Frame {
    let frame: Frame = this;
    for (const id of path) {
      const next = frame.callees.find(({ label }) => label.id === id);
      if (!next) break;
      frame = next;
    }
    return frame;
  }
}

/** The stacks through a node are in the order of their leaves, and so of its callees. */
function forwardPart(profile: Profile, node: number, stacks: Uint32Array): Part {
  const divide = () => {
    const parts = [];
    let to = 0;
    while (to < stacks.length && profile.leafOf(stacks[to]) === node) to++;
    for (let callee = node + 1; to < stacks.length; callee = profile.ends[callee]) {
      const from = to;
      while (to < stacks.length && profile.leafOf(stacks[to]) < profile.ends[callee]) to++;
      if (to > from) parts.push(forwardPart(profile, callee, stacks.subarray(from, to)));
    }
    return parts;
  };
  return { label: profile.labelOf(node), stacks, divide };
}

/** `next` has, by stack, the node that it goes on with: the root once it has ended. */
function reversedPart(
  profile: Profile,
  label: Label,
  stacks: Uint32Array,
  next: Uint32Array,
): Part {
  const divide = () => {
    const ended: number[] = [];
    const groups = new Map<number, { label: Label; members: number[] }>();
    for (const stack of stacks) {
      if (!next[stack]) {
        ended.push(stack);
        continue;
      }
      const label = profile.labelOf(next[stack]);
      const group = groups.get(label.id) ?? { label, members: [] };
      if (group.members.push(stack) === 1) groups.set(label.id, group);
      next[stack] = profile.callerOf(next[stack]);
    }
    stacks.set(ended);
    let to = ended.length;
    return [...groups.values()].map(({ label, members }) => {
      stacks.set(members, to);
      to += members.length;
      return reversedPart(profile, label, stacks.subarray(to - members.length, to), next);
    });
  };
  return { label, stacks, divide };
}

/** Reversed, each stack goes from its innermost frame to its thread. */
export function rootOf(profile: Profile, reversed: boolean): Frame {
  const stacks = new Uint32Array(profile.stackCount).map((_, stack) => stack);
  const leaves = () => stacks.map((stack) => profile.leafOf(stack));
  const part = reversed
    ? reversedPart(profile, profile.labelOf(0), stacks, leaves())
    : forwardPart(profile, 0, stacks);
  return new Frame(profile, part, null);
}
