/** A frame in words. */
import type { GraphData } from "./data";
import type { Frame } from "./tree";

export function formatWeight(data: GraphData, weight: number): string {
  if (data.unit !== null) return `${weight.toLocaleString("en")} ${data.unit}`;
  if (weight >= 999.5e6) return `${(weight / 1e9).toFixed(2)} s`;
  if (weight >= 999.5e3) return `${(weight / 1e6).toPrecision(3)} ms`;
  return weight >= 1e3 ? `${(weight / 1e3).toPrecision(3)} us` : `${weight} ns`;
}

export function formatShare(part: number, whole: number): string {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(2)}%`;
}

function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function describeChange(data: GraphData, frame: Frame): string {
  const weightOf = (name: string) =>
    frame.total.get(data.activities.findIndex((activity) => activity.name === name))?.weight ?? 0;
  const before = weightOf("unchanged") + weightOf("removed");
  const after = weightOf("unchanged") + weightOf("added");
  const change = `${after < before ? "-" : "+"}${formatWeight(data, Math.abs(after - before))}`;
  return `${formatWeight(data, before)} before, ${formatWeight(data, after)} after, ${change}`;
}

/** One for each state that the frame was in. */
function describeParts(data: GraphData, frame: Frame): string[] {
  if (data.differential || data.unit === "samples") return [];
  return [...frame.total].map(([index, { weight, count }]) => {
    const activity = data.activities[index];
    const counted = activity?.counts && count > 0 ? `, ${formatCount(count, activity.counts)}` : "";
    return `${activity?.label}: ${formatWeight(data, weight)}${counted}`;
  });
}

/** Lines, of which the first is "name (time, share)". */
export function describe(data: GraphData, frame: Frame, whole: Frame): string[] {
  const size = data.differential
    ? describeChange(data, frame)
    : `${formatWeight(data, frame.width)}, ${formatShare(frame.width, whole.width)}`;
  const lines = [`${frame.name} (${size})`, ...describeParts(data, frame)];
  return frame.module ? [...lines, frame.module] : lines;
}
