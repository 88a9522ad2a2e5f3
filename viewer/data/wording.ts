// Numbers and names as the page says them.

import { nameAt, type Thread } from "./manifest";

/** By Key. */
export const STATE_NAMES = [
  "running",
  "runnable",
  "preempted",
  "sleep",
  "blocked",
  "unknown",
  "blocked on I/O",
  "unknown: events lost",
];

/** By Wake. */
export const WAKE_NAMES = ["unknown", "thread", "disk", "timer", "network", "interrupt"];
export const FLUSH_KINDS = ["self", "async", "synced, origin", "synced, remote"];
export const FLUSH_SHAPES = ["all", "page", "range", "unknown"];

const UNITS: [number, string][] = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];

export function formatDuration(ns: number, digits = 3): string {
  const unit = UNITS.find(([size]) => ns >= size * 0.9995);
  if (!unit) return `${Math.round(ns)} ns`;
  const value = ns / unit[0];
  const decimals = Math.max(0, digits - String(Math.round(value)).length);
  return `${value.toFixed(Math.min(decimals, Math.log10(unit[0])))} ${unit[1]}`;
}

/** Seconds from the trace's start, down to `precision` nanoseconds: "1.234 567 s". */
export function formatTime(ns: number, precision = 1): string {
  const decimals = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(precision))));
  const [whole, fraction] = (ns / 1e9).toFixed(decimals).split(".");
  return fraction ? `${whole}.${fraction.replace(/(...)(?=.)/g, "$1\u202f")} s` : `${whole} s`;
}

export function formatPercent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${(share * 100).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

export function formatMegabytes(bytes: number): string {
  return `${Number((bytes / 1e6).toPrecision(3))} MB`;
}

export function formatBytes(bytes: number): string {
  return bytes < 1e6 ? `${Number((bytes / 1e3).toPrecision(3))} kB` : formatMegabytes(bytes);
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function threadLabel(thread: Thread, time = Infinity): string {
  return `${nameAt(thread, time)} (${thread.tid})`;
}

/** A path's last part. A child is named by its command line, so of that it is the program's. */
export function shortResourceName({ kind, name }: { kind: string; name: string }): string {
  return (kind === "child" ? name.split(" ")[0] : name).replace(/.*\//, "");
}
