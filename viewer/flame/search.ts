import type { Frame, Tree } from "./tree";

/** Names such as "[sleep]" and "operator()" are sought as they are; else it is a regular
 * expression. Lower case matches either case. */
export function findNames(tree: Tree, query: string): Set<string> {
  const names = [...new Set(tree.frames.slice(1).map((frame) => frame.name))];
  const anyCase = query === query.toLowerCase();
  const literal = names.filter((name) => (anyCase ? name.toLowerCase() : name).includes(query));
  if (literal.length > 0) return new Set(literal);
  try {
    const pattern = new RegExp(query, anyCase ? "i" : "");
    return new Set(names.filter((name) => pattern.test(name)));
  } catch {
    return new Set(); // it is still being typed
  }
}

/** The width of the stacks through `top` that hold a match from there on, each counted once. */
export function matchedWidth(top: Frame, names: Set<string>): number {
  let width = 0;
  const pending = [top];
  for (let frame = pending.pop(); frame; frame = pending.pop()) {
    if (frame.caller && names.has(frame.name)) width += frame.width;
    else for (const callee of frame.callees) pending.push(callee);
  }
  return width;
}
