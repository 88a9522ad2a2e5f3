import { type Amounts, type Profile, weightOf } from "./profile";
import type { Frame } from "./tree";

/** Names such as "[sleep]" and "operator()" are sought as they are; else it is a regular
 * expression. Lower case matches either case. */
function findNames(profile: Profile, query: string): Set<string> {
  const labels = profile.labels.filter((label) => label !== profile.labelOf(0));
  const passing = (test: (text: string) => boolean) =>
    new Set(labels.filter(({ name, short }) => test(name) || test(short)).map(({ name }) => name));
  const anyCase = query === query.toLowerCase();
  const literal = passing((text) => (anyCase ? text.toLowerCase() : text).includes(query));
  if (literal.size > 0) return literal;
  try {
    const pattern = new RegExp(query, anyCase ? "i" : "");
    return passing((text) => pattern.test(text));
  } catch {
    return new Set(); // it is still being typed
  }
}

export class Search {
  readonly names: Set<string>;
  /** By node: whether it or one of its callers matches. */
  private readonly reached: Uint8Array;

  constructor(
    private readonly profile: Profile,
    query: string,
  ) {
    this.names = findNames(profile, query);
    this.reached = new Uint8Array(profile.nodeCount);
    for (let node = 1; node < profile.nodeCount; node++) {
      if (!this.names.has(profile.labelOf(node).name)) continue;
      this.reached.fill(1, node, profile.ends[node]);
      node = profile.ends[node] - 1;
    }
  }

  matches(frame: Frame): boolean {
    return frame.caller !== null && this.names.has(frame.label.name);
  }

  /** Of the stacks through the frame that hold a match anywhere, each counted once. */
  amountIn(frame: Frame): Amounts {
    const { profile, reached } = this;
    return profile.sum(frame.stacks.filter((stack) => reached[profile.leafOf(stack)]));
  }

  /** The matches that have none among their callers; those on heavier branches first. */
  *hits(root: Frame): Generator<Frame, undefined> {
    const pending = [root];
    for (let frame = pending.pop(); frame; frame = pending.pop()) {
      if (this.matches(frame)) {
        yield frame;
        continue;
      }
      const weighed = frame.callees.map(
        (callee) => [callee, weightOf(this.amountIn(callee))] as const,
      );
      for (const [callee, weight] of weighed.sort((a, b) => a[1] - b[1])) {
        if (weight > 0) pending.push(callee);
      }
    }
    return undefined;
  }
}
