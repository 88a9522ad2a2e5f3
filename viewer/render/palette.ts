// Colours for the canvas: the style sheet's, and the manifest's for the kinds of cause.

import type { CauseKind } from "../data/manifest";

const NAMES = [
  "page",
  "panel",
  "line",
  "text",
  "muted",
  "accent",
  "running",
  "scheduler",
  "io",
  "blocked",
  "sleep",
  "unknown",
  "read",
  "write",
  "flush",
  "marker",
  "slow",
  "stolen",
] as const;

export type ColourName = (typeof NAMES)[number] | `cause-${string}`;
export type Palette = Record<ColourName, string>;

/** By Key. These are also the names of the style sheet's swatches. */
export const STATE_COLOURS: ColourName[] = [
  "running",
  "scheduler",
  "scheduler",
  "sleep",
  "blocked",
  "unknown",
  "io",
  "unknown",
];

/** By SpanKey. */
export const SPAN_COLOURS: ColourName[] = ["marker", "slow", "stolen"];

export function causeColour(kind: string): ColourName {
  return `cause-${kind}`;
}

/** By Wake. */
export const WAKE_COLOURS: ColourName[] = [
  "unknown",
  "text",
  ...["disk", "timer", "network", "interrupt"].map(causeColour),
];

/** Also gives the style sheet the kinds' colours, for swatches. */
export function applyPalette(kinds: CauseKind[], theme: "light" | "dark"): Palette {
  const root = document.documentElement;
  root.dataset.theme = theme;
  for (const kind of kinds) root.style.setProperty(`--${causeColour(kind.name)}`, kind[theme]);
  const style = getComputedStyle(root);
  const names = [...NAMES, ...kinds.map(({ name }) => causeColour(name))];
  const entries = names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
  return Object.fromEntries(entries);
}

function channels(colour: string): number[] {
  return [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
}

/** One opaque pixel of ImageData, `share` of the way from `colour` to `towards`. */
export function pixelOf(colour: string, towards = colour, share = 0): number {
  const target = channels(towards);
  const mixed = channels(colour).map((value, i) => value + (target[i] - value) * share);
  return new Uint32Array(Uint8ClampedArray.of(...mixed, 255).buffer)[0];
}

/** A colour for text on `background`. */
export function inkOn(background: string): string {
  const [red, green, blue] = channels(background);
  return red * 0.3 + green * 0.59 + blue * 0.11 > 150 ? "#1b2330" : "#ffffff";
}
