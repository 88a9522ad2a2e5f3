/** Names are untrusted, so they enter the document only as textContent. */

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";

type Attributes = Record<string, string | number>;

function add(parent: Node, namespace: string, tag: string, attributes: Attributes, text: string) {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return parent.appendChild(element);
}

export function addSvg(parent: Node, tag: string, attributes: Attributes, text = ""): Element {
  return add(parent, SVG, tag, attributes, text);
}

export function addHtml<Tag extends keyof HTMLElementTagNameMap>(
  parent: Node,
  tag: Tag,
  attributes: Attributes,
  text = "",
): HTMLElementTagNameMap[Tag] {
  return add(parent, HTML, tag, attributes, text) as HTMLElementTagNameMap[Tag];
}

export function byId(id: string): Element {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the graph has no #${id}`);
  return element;
}
