/** A frame in words. */
import type { Settings } from "./data";
import { type Amounts, weightOf } from "./profile";
import type { Search } from "./search";
import type { Frame } from "./tree";

function formatWeight({ unit }: Settings, weight: number): string {
  if (unit !== null) return `${weight.toLocaleString("en")} ${unit}`;
  if (weight >= 999.5e6) return `${(weight / 1e9).toFixed(2)} s`;
  if (weight >= 999.5e3) return `${(weight / 1e6).toPrecision(3)} ms`;
  return weight >= 1e3 ? `${(weight / 1e3).toPrecision(3)} us` : `${weight} ns`;
}

function formatShare(part: number, whole: number): string {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(2)}%`;
}

function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function describeChange(settings: Settings, amounts: Amounts): string {
  const weight = (name: string) =>
    amounts.get(settings.activities.findIndex((activity) => activity.name === name))?.weight ?? 0;
  const before = weight("unchanged") + weight("removed");
  const after = weight("unchanged") + weight("added");
  const [was, is, change] = [before, after, Math.abs(after - before)].map((one) =>
    formatWeight(settings, one),
  );
  return `${was} before, ${is} after, ${after < before ? "-" : "+"}${change}`;
}

function describeSize(settings: Settings, frame: Frame, root: Frame): string {
  if (settings.differential) return describeChange(settings, frame.total);
  return `${formatWeight(settings, frame.width)}, ${formatShare(frame.width, root.width)}`;
}

/** One for each state that the frame was in, and its module. */
function describeParts(settings: Settings, { total, label }: Frame): string[] {
  const states = settings.differential || settings.unit === "samples" ? [] : [...total];
  const parts = states.map(([index, { weight, count }]) => {
    const activity = settings.activities[index];
    const counted = activity.counts && count > 0 ? `, ${formatCount(count, activity.counts)}` : "";
    return `${activity.label}: ${formatWeight(settings, weight)}${counted}`;
  });
  return label.module ? [...parts, label.module] : parts;
}

/** Begins "name (time, share)". A long name is given in full at the end. */
export function tooltipOf(settings: Settings, frame: Frame, root: Frame): string {
  const { name, short } = frame.label;
  const lines = [
    `${short} (${describeSize(settings, frame, root)})`,
    ...describeParts(settings, frame),
  ];
  return (short === name ? lines : [...lines, name]).join("\n");
}

/** The numbers come first, since the end of the line may not fit. */
export function statusOf(settings: Settings, frame: Frame, root: Frame): string {
  const parts = describeParts(settings, frame);
  return [describeSize(settings, frame, root), frame.label.short, ...parts].join("  ·  ");
}

/** A differential graph's widths are no run's time, so it gives both runs' instead of a share. */
export function describeMatches(settings: Settings, search: Search, root: Frame, zoomed: Frame) {
  if (search.names.size === 0) return "No match";
  const [all, inView] = [root, zoomed].map((frame) => search.amountIn(frame));
  if (settings.differential) {
    const text = `Matched: ${describeChange(settings, all)}`;
    return zoomed === root ? text : `${text}; in this view ${describeChange(settings, inView)}`;
  }
  const weight = weightOf(all);
  const text = `Matched: ${formatShare(weight, root.width)} (${formatWeight(settings, weight)})`;
  if (zoomed === root) return text;
  return `${text}; ${formatShare(weightOf(inView), zoomed.width)} of this view`;
}
