/** Makes a flame graph interactive: zoom, search, and the icicle and reversed views. */
import type { GraphData } from "./data";
import { describeMatches, statusOf } from "./describe";
import { byId } from "./dom";
import { classesOf, type Drawing, draw } from "./draw";
import { addFooter, addHeader } from "./header";
import { frameTowards } from "./keys";
import { Profile } from "./profile";
import type { Frame } from "./tree";
import { View } from "./view";

const CALLERS_IN_SIGHT = 8;
const HINT =
  "Click a frame to zoom in, or use the arrows and Enter. Esc zooms out, and / searches.";

const svg = document.documentElement;
const data: GraphData = JSON.parse(byId("data").textContent ?? "");
const { settings } = data;
const { sizes } = settings;
const view = new View(new Profile(data), settings);
let drawing: Drawing;

byId("header").remove();
const header = addHeader(svg, settings.heading); // over the frames, which scroll beneath it
const footer = addFooter(svg, sizes.footer);

function pinHeaderAndFooter(): void {
  const bottom = Math.min(Number(svg.getAttribute("height")), scrollY + innerHeight);
  header.holder.setAttribute("y", `${scrollY}`);
  footer.holder.setAttribute("y", `${bottom - sizes.footer}`);
}

/** A deep graph is taller than the window, and its far end is mostly empty. */
function scrollToZoomed(): void {
  const fromRoot = Math.max(0, view.zoomed.depth - CALLERS_IN_SIGHT) * sizes.row;
  const room = Number(svg.getAttribute("height")) - innerHeight;
  scrollTo(0, view.icicle ? fromRoot : room - fromRoot);
  pinHeaderAndFooter();
}

function isInSight(frame: Frame): boolean {
  const y = drawing.yOf(frame) - scrollY;
  return y >= header.box.offsetHeight && y + sizes.row <= innerHeight - sizes.footer;
}

function bringIntoSight(frame: Frame): void {
  if (!isInSight(frame))
    scrollTo(0, drawing.yOf(frame) - (innerHeight + header.box.offsetHeight) / 2);
  pinHeaderAndFooter();
}

function showStatus(frame: Frame | null): void {
  footer.line.textContent = frame ? statusOf(settings, frame, view.root) : HINT;
}

function showControls(): void {
  const { search, root, zoomed } = view;
  if (header.search.value !== view.query) header.search.value = view.query;
  header.matched.textContent = search && describeMatches(settings, search, root, zoomed);
  header.icicle.setAttribute("aria-pressed", `${view.icicle}`);
  header.reverse.setAttribute("aria-pressed", `${view.reversed}`);
  header.reset.disabled = zoomed === root;
}

function showView(): void {
  showStatus(view.current);
  if (view.fragment !== (location.hash || "#")) history.replaceState(null, "", view.fragment);
}

function render(): void {
  showControls();
  const top = header.box.offsetHeight;
  header.holder.setAttribute("height", `${top}`);
  drawing = draw(settings, view, top, svg.getBoundingClientRect().width);
  byId("frames").replaceChildren(drawing.fragment);
  svg.setAttribute("height", `${drawing.bottom + sizes.footer}`);
  pinHeaderAndFooter();
  showView();
}

/** Much faster, where no frame has moved: a key in the search box should not build them again. */
function restyle(): void {
  showControls();
  if (header.holder.getAttribute("height") !== `${header.box.offsetHeight}`) render();
  for (const [group, frame] of drawing.frames) {
    const classes = classesOf(view, frame);
    if (group.getAttribute("class") !== classes) group.setAttribute("class", classes);
  }
  showView();
}

function zoomTo(frame: Frame): void {
  view.zoomed = frame;
  render();
  scrollToZoomed();
}

function moveTo(frame: Frame): void {
  view.current = frame;
  restyle();
  bringIntoSight(frame);
}

/** Scrolls to the widest match that is drawn, unless one is in sight. */
function showAMatch(): void {
  const matches = drawing.placed.filter(({ frame }) => view.search?.matches(frame));
  if (!matches.length || matches.some(({ frame }) => isInSight(frame))) return;
  bringIntoSight(matches.reduce((a, b) => (b.width > a.width ? b : a)).frame);
}

function frameAt(event: Event): Frame | undefined {
  const group = event.target instanceof Element ? event.target.closest("g") : null;
  return group ? drawing.frames.get(group) : undefined;
}

/** Gives whether it had a use for the key. */
function pressed({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  const typing = target === header.search;
  const modified = ctrlKey || metaKey || altKey;
  if ((key === "f" && (ctrlKey || metaKey)) || (key === "/" && !typing)) {
    header.search.focus();
    header.search.select();
  } else if (key === "Escape") {
    if (typing && view.query) view.setQuery("");
    else [view.zoomed, view.current] = [view.root, null];
    if (!view.query) header.search.blur();
    zoomTo(view.zoomed);
  } else if (key === "Enter" && typing) {
    view.toNextHit();
    render();
    if (view.current) bringIntoSight(view.current);
  } else if (key === "Enter" && view.current && !(target instanceof HTMLButtonElement)) {
    zoomTo(view.current);
  } else if (!modified && (typing ? /^Arrow(Up|Down)/ : /^Arrow/).test(key)) {
    if (target instanceof HTMLElement) target.blur();
    moveTo(frameTowards(key, view, drawing.placed));
  } else {
    return false;
  }
  return true;
}

function open(fragment: string): void {
  view.restore(fragment);
  render();
  zoomTo(view.zoomed); // a scroll bar may have come, and taken some of the width
  showAMatch();
}

byId("frames").addEventListener("click", (event) => zoomTo(frameAt(event) ?? view.zoomed));
// Not mouseover, which also fires when the keys scroll other frames under a resting pointer.
svg.addEventListener("mousemove", (event) => showStatus(frameAt(event) ?? view.current));
header.search.addEventListener("input", () => {
  view.setQuery(header.search.value);
  restyle();
  showAMatch();
});
header.reset.addEventListener("click", () => zoomTo(view.root));
header.icicle.addEventListener("click", () => {
  view.icicle = !view.icicle;
  zoomTo(view.zoomed);
});
header.reverse.addEventListener("click", () => {
  view.setReversed(!view.reversed);
  zoomTo(view.root);
});
addEventListener("keydown", (event) => pressed(event) && event.preventDefault());
addEventListener("resize", render);
addEventListener("scroll", pinHeaderAndFooter);
addEventListener("hashchange", () => open(location.hash));

// From here on it takes the window's width, and is not scaled to it.
svg.removeAttribute("viewBox");
svg.setAttribute("width", "100%");
history.scrollRestoration = "manual";
open(location.hash || location.search);
