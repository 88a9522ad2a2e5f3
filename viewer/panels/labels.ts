// The rows' names, in the gutter. Only those on screen exist.

import { Wake } from "../data/manifest";
import { formatBytes, plural, WAKE_NAMES } from "../data/wording";
import type { Layout, Placed } from "../state/layout";
import { isBar, type Row, threadsOf } from "../state/rows";
import type { Session } from "../state/session";
import { byId, element } from "./dom";

const INDENT = 9;
const MAX_DEPTH = 8;

let shown: { layout: Layout; scroll: number; selected: unknown } | null = null;

function withHint(name: string, hint: string | null): string {
  return hint ? `${name} ${hint}` : name;
}

function hiddenLanes(count: number): string {
  return count ? `, ${plural(count, "more lane")}` : "";
}

/** A row's name, and the smaller text after it. */
export function rowTitle({ timeline, requestSteps }: Session, row: Row): [string, string] {
  const { manifest } = timeline;
  switch (row.kind) {
    case "path":
      return [
        "Causes",
        requestSteps
          ? `of the selected ${manifest.requests?.noun}`
          : manifest.report
            ? "click one for its path"
            : `select a ${manifest.requests?.noun}`,
      ];
    case "requests":
      return [
        manifest.requests?.plural.replace(/./, (first) => first.toUpperCase()) ?? "",
        (manifest.requests?.count.toLocaleString("en") ?? "") + hiddenLanes(row.hidden),
      ];
    case "cpus":
      return ["CPUs", `all ${manifest.cpus.length}`];
    case "cpu":
      return [manifest.cpus[row.cpu].name, manifest.has.allTasks ? "" : "traced tasks only"];
    case "disk":
      return [`Disk ${row.disk.name}`, formatBytes(row.disk.read + row.disk.written)];
    case "more-disks":
      return [plural(row.count, "quieter disk"), ""];
    case "no-disk":
      return ["Disks", ""];
    case "interrupt":
      return [
        `${row.wake === Wake.Interrupt ? "other" : WAKE_NAMES[row.wake]} interrupts`,
        "as wakers",
      ];
    case "process": {
      const { vm, pid, name, hint } = row.process;
      const threads = plural(row.threads.length, "thread");
      return vm ? [vm, `VM, ${threads}`] : [withHint(name, hint), `${pid}, ${threads}`];
    }
    case "thread": {
      const { name, tid, role, vcpu, hint } = row.thread;
      const process = timeline.processOf(row.thread);
      const title =
        process?.threads.length === 1 && !process.vm ? withHint(process.name, process.hint) : name;
      return [title, vcpu === null ? `${tid} ${role ?? hint ?? ""}` : `vCPU ${vcpu}, ${tid}`];
    }
    case "markers":
      return ["", row.thread.inGuest ? "waits for the host" : `markers${hiddenLanes(row.hidden)}`];
  }
}

function noDiskAdvice({ timeline }: Session): string {
  return timeline.manifest.has.blockEvents
    ? "No reads or writes were recorded."
    : "No block events. Record them with: whywait record, or trace-cmd record -e sched -e block";
}

function pinButton(session: Session, row: Row): HTMLElement {
  const pinned = session.choices.pinned.has(row.id);
  const pin = element("button", "pin", pinned ? "unpin" : "pin");
  pin.dataset.pin = row.id;
  pin.setAttribute("aria-pressed", String(pinned));
  return pin;
}

function slowestButton(): HTMLElement {
  const made = element("button", "action", "slowest");
  made.dataset.slowest = "";
  made.title = "Go to the slowest request, and then to the next (R)";
  return made;
}

function label(session: Session, { row, top, fixed }: Placed, selected?: number): HTMLElement {
  const [name, aside] = rowTitle(session, row);
  const opens = "open" in row && row.open !== null;
  const made = element(
    "div",
    "label",
    element("span", "twist", opens && (row.open ? "▾" : "▸")),
    element("span", "name", name),
    element("span", "aside", aside),
    row.kind === "requests" && slowestButton(),
    isBar(row) && pinButton(session, row),
    row.kind === "no-disk" && element("span", "advice", noDiskAdvice(session)),
  );
  const depth = "depth" in row ? Math.min(row.depth, MAX_DEPTH) : 0;
  made.style.cssText = `top:${top}px;height:${row.height}px;padding-left:${4 + depth * INDENT}px`;
  const [thread] = threadsOf(row);
  const command = thread && session.timeline.processOf(thread)?.command;
  made.title = `${name} ${aside}${command ? `\n${command}` : ""}`;
  made.dataset.row = row.id;
  if (opens) made.dataset.toggle = row.id;
  made.classList.toggle(
    "focus",
    row.kind === "path" || threadsOf(row).some(({ inFocus }) => inFocus),
  );
  made.classList.toggle("selected", row.kind === "thread" && row.thread.id === selected);
  made.classList.toggle("last-fixed", fixed && top + row.height === session.layout.fixedHeight);
  return made;
}

export function showLabels(session: Session, rows: Placed[]): void {
  const { layout, scroll } = session;
  const thread = session.selectedPlace?.thread.id;
  const selected = session.requestSteps ?? thread;
  if (shown?.layout === layout && shown.scroll === scroll && shown.selected === selected) return;
  shown = { layout, scroll, selected };
  byId("labels").replaceChildren(...rows.map((placed) => label(session, placed, thread)));
}
