/** Makes a flame graph interactive: zoom, search, and the icicle and reversed views. */
import type { GraphData } from "./data";
import { describe, formatShare, formatWeight } from "./describe";
import { addHtml, addSvg, byId } from "./dom";
import { draw } from "./draw";
import { findNames, matchedWidth } from "./search";
import { type Frame, readTree, reverseTree, type Tree } from "./tree";

const MIN_WIDTH = 900;
const CONTROLS_HEIGHT = 60;
const CALLERS_IN_SIGHT = 8;
const HINT = "Click a frame to zoom in, and press Esc to zoom out. Press / to search.";

const svg = document.documentElement;
const data: GraphData = JSON.parse(byId("data").textContent ?? "");
const written = readTree(data);
let turned: Tree | undefined;

let tree = written;
let zoomed = tree.root;
let icicle = data.icicle;
let drawn = new Map<Element, Frame>();

const header = svg.appendChild(byId("header")); // over the frames, which scroll beneath it
const panel = addSvg(header, "foreignObject", { width: "100%", height: CONTROLS_HEIGHT });
const controls = addHtml(panel, "div", { id: "controls" });
const matched = addHtml(controls, "output", { id: "matched" });
const search = addHtml(controls, "input", {
  id: "search",
  type: "search",
  placeholder: "Search",
  title: "Text or a regular expression",
  "aria-label": "Search",
});
const icicleButton = addHtml(controls, "button", { id: "icicle" }, "Icicle");
const reverseButton = addHtml(controls, "button", { id: "reverse" }, "Reversed");
const resetButton = addHtml(controls, "button", { id: "reset" }, "Reset zoom");
const footer = addSvg(svg, "g", {});
addSvg(footer, "rect", { width: "100%", height: data.sizes.footer, fill: "#fff" });
const details = addSvg(footer, "text", { id: "details", x: data.sizes.margin, y: 22 }, HINT);

function pinHeaderAndFooter(): void {
  const bottom = Math.min(Number(svg.getAttribute("height")), window.scrollY + window.innerHeight);
  header.setAttribute("transform", `translate(0 ${window.scrollY})`);
  footer.setAttribute("transform", `translate(0 ${bottom - data.sizes.footer})`);
}

/** A deep graph is taller than the window, and its far end is mostly empty. */
function scrollToZoomed(): void {
  const fromRoot = Math.max(0, zoomed.depth - CALLERS_IN_SIGHT) * data.sizes.row;
  const room = Number(svg.getAttribute("height")) - window.innerHeight;
  window.scrollTo(0, icicle ? fromRoot : room - fromRoot);
  pinHeaderAndFooter();
}

function describeMatches(names: Set<string>): string {
  if (names.size === 0) return "No match";
  const width = matchedWidth(tree.root, names);
  const text = `Matched: ${formatShare(width, tree.root.width)} (${formatWeight(data, width)})`;
  if (zoomed === tree.root) return text;
  return `${text}; ${formatShare(matchedWidth(zoomed, names), zoomed.width)} of this view`;
}

function render(): void {
  const matches = search.value ? findNames(tree, search.value) : null;
  const width = svg.getBoundingClientRect().width;
  const drawing = draw(data, { root: tree.root, zoomed, icicle, matches, width });
  drawn = drawing.frames;
  byId("frames").replaceChildren(drawing.fragment);
  const bottom = data.sizes.top + drawing.rows * data.sizes.row;
  svg.setAttribute("height", `${bottom + data.sizes.footer}`);
  pinHeaderAndFooter();
  matched.textContent = matches ? describeMatches(matches) : "";
  icicleButton.setAttribute("aria-pressed", `${icicle}`);
  reverseButton.setAttribute("aria-pressed", `${(tree !== written) !== data.reversed}`);
  resetButton.disabled = zoomed === tree.root;
}

function zoomTo(frame: Frame): void {
  zoomed = frame;
  render();
  scrollToZoomed();
}

function frameAt(event: Event): Frame | undefined {
  const group = event.target instanceof Element ? event.target.closest("g") : null;
  return group ? drawn.get(group) : undefined;
}

byId("frames").addEventListener("click", (event) => zoomTo(frameAt(event) ?? zoomed));
svg.addEventListener("mouseover", (event) => {
  const frame = frameAt(event);
  details.textContent = frame ? describe(data, frame, tree.root).join("  ·  ") : HINT;
});
search.addEventListener("input", render);
resetButton.addEventListener("click", () => zoomTo(tree.root));
icicleButton.addEventListener("click", () => {
  icicle = !icicle;
  zoomTo(zoomed);
});
reverseButton.addEventListener("click", () => {
  turned ??= reverseTree(written);
  tree = tree === written ? turned : written;
  zoomTo(tree.root);
});
window.addEventListener("keydown", (event) => {
  const find = event.key === "f" && (event.ctrlKey || event.metaKey);
  if (find || (event.key === "/" && event.target !== search)) {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (event.key === "Escape" && !(event.target === search && search.value)) {
    zoomTo(tree.root);
  }
});
window.addEventListener("resize", render);
window.addEventListener("scroll", pinHeaderAndFooter);

// From here on it takes the window's width, and is not scaled to it.
svg.removeAttribute("viewBox");
svg.setAttribute("width", "100%");
svg.style.minWidth = `${MIN_WIDTH}px`;
search.value = new URLSearchParams(window.location.search).get("s") ?? "";
render();
zoomTo(tree.root); // a scroll bar may have come, and taken some of the width
