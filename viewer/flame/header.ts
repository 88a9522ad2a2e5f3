/** The heading and the controls, as HTML, which wraps to any width. */
import type { Heading } from "./data";
import { addHtml, addSvg } from "./dom";

export function addHeader(parent: Element, { title, subtitle, caveats, legend }: Heading) {
  const holder = addSvg(parent, "foreignObject", { width: "100%" });
  const box = addHtml(holder, "div", { id: "header" });
  const top = addHtml(box, "div", { class: "row" });
  addHtml(top, "div", { id: "heading" }, title);
  const controls = addHtml(top, "div", { id: "controls", class: "row" });
  addHtml(box, "div", { id: "subtitle" }, subtitle);
  addHtml(box, "div", { id: "caveats" }, caveats);
  const keys = addHtml(box, "div", { id: "legend", class: "row" });
  for (const { color, label, amount } of legend) {
    const key = addHtml(keys, "span", {});
    if (color) addSvg(addSvg(key, "svg", {}), "rect", { width: 10, height: 10, fill: color });
    key.append(`${label} `);
    addHtml(key, "span", { class: "amount" }, amount);
  }
  return {
    holder,
    box,
    search: addHtml(controls, "input", {
      id: "search",
      type: "search",
      placeholder: "Search",
      title: "Text or a regular expression. Enter goes to the next match.",
      "aria-label": "Search",
    }),
    icicle: addHtml(controls, "button", { id: "icicle" }, "Icicle"),
    reverse: addHtml(controls, "button", { id: "reverse" }, "Reversed"),
    reset: addHtml(controls, "button", { id: "reset" }, "Reset zoom"),
    matched: addHtml(keys, "output", { id: "matched" }),
  };
}

export function addFooter(parent: Element, height: number) {
  const holder = addSvg(parent, "foreignObject", { width: "100%", height });
  return { holder, line: addHtml(holder, "div", { id: "details", role: "status" }) };
}
