// Builds elements from text nodes only, so that a name from the trace is never read as markup.

export type Child = Node | string | null | false | undefined;

export function byId(id: string): HTMLElement;
export function byId<T extends HTMLElement>(id: string, type: new () => T): T;
export function byId(id: string, type = HTMLElement): HTMLElement {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

export function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...present(children));
  return made;
}

export function button(className: string, onClick: () => void, ...children: Child[]) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

export function swatch(name: string): HTMLElement {
  return element("i", name);
}

export function causeSwatch(kind: string): HTMLElement {
  if (kind === "unknown") return swatch(kind);
  const made = element("i");
  made.style.background = `var(--cause-${kind})`;
  return made;
}

export type Fact = [heading: string, value: Child];

/** A fact with no value is left out. */
export function facts(...rows: Fact[]): HTMLElement {
  const known = rows.filter(([, value]) => value);
  const line = ([name, value]: Fact) =>
    element("tr", "", element("th", "", name), element("td", "", value));
  return element("table", "", ...known.map(line));
}
