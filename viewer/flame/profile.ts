/** All the stacks, in columns. Every share is summed from these, whatever is drawn. */
import { type GraphData, KINDS, type Kind } from "./data";

export interface Label {
  /** Shared by the labels of one kind and name, whatever their modules. */
  id: number;
  kind: Kind;
  name: string;
  short: string;
  module: string;
}

export interface Amount {
  weight: number;
  count: number;
}

/** By activity, in their order. */
export type Amounts = Map<number, Amount>;

const STACK_FIELDS = 4;

function readLabels({ labels }: GraphData): Label[] {
  const ids = new Map<string, number>();
  return labels.map(([kind, name, module, short = name], index) => {
    const id = ids.get(`${kind} ${name}`) ?? index;
    ids.set(`${kind} ${name}`, id);
    return { id, kind: KINDS[kind], name, short, module };
  });
}

/** A node is a frame of the data, by its index; a stack is named by its index too. */
export class Profile {
  readonly labels: Label[];
  readonly nodeCount: number;
  readonly stackCount: number;
  /** By node: one past the last of all that it calls. */
  readonly ends: Uint32Array;

  constructor(private readonly data: GraphData) {
    this.labels = readLabels(data);
    this.nodeCount = data.frames.length / 2;
    this.stackCount = data.stacks.length / STACK_FIELDS;
    this.ends = new Uint32Array(this.nodeCount);
    for (let node = this.nodeCount - 1; node >= 0; node--) {
      this.ends[node] ||= node + 1;
      this.ends[this.callerOf(node)] ||= this.ends[node];
    }
  }

  callerOf(node: number): number {
    return node - this.data.frames[2 * node];
  }

  labelOf(node: number): Label {
    return this.labels[this.data.frames[2 * node + 1]];
  }

  leafOf(stack: number): number {
    return this.data.stacks[STACK_FIELDS * stack];
  }

  sum(stacks: Uint32Array): Amounts {
    const fields = this.data.stacks;
    const sums: Amount[] = [];
    for (let i = 0; i < stacks.length; i++) {
      const at = STACK_FIELDS * stacks[i];
      sums[fields[at + 1]] ??= { weight: 0, count: 0 };
      const sum = sums[fields[at + 1]];
      sum.weight += fields[at + 2];
      sum.count += fields[at + 3];
    }
    return new Map([...sums.entries()].filter(([, sum]) => sum));
  }
}

export function weightOf(amounts: Amounts): number {
  return [...amounts.values()].reduce((sum, { weight }) => sum + weight, 0);
}
