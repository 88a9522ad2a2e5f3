// The panel under the picture, about what is selected.

import { Key, lengthOf, type Thread } from "../data/manifest";
import { type RangeTotals, rangeFlame, rangeTotals } from "../data/range";
import { type Request, requestTotals } from "../data/requests";
import type { Place } from "../data/wakeups";
import {
  FLUSH_KINDS,
  formatBytes,
  formatDuration,
  formatPercent,
  formatTime,
  plural,
  STATE_NAMES,
  threadLabel,
} from "../data/wording";
import { STATE_COLOURS } from "../render/palette";
import type { Range } from "../state/range";
import type { Selection, Session } from "../state/session";
import {
  describeFlush,
  describeInterval,
  describeRequest,
  howToRecordStacks,
  stackList,
} from "./describe";
import { button, byId, type Child, causeSwatch, element, present, swatch } from "./dom";
import { flameGraph } from "./flame-graph";

const MAX_CAUSES = 50;
const MAX_NAMED_THREADS = 6;

export interface Actions {
  toWaker(): void;
  toWoken(): void;
  fit(): void;
}

function totalsRow(name: Child[], ns: number | null, whole: number): HTMLElement {
  const time = element("td", "", ns === null ? "unknown" : formatDuration(ns, 4));
  time.title = ns === null ? "The trace cannot tell" : `${ns} ns`;
  const share = element("td", "muted", ns !== null && whole > 0 && formatPercent(ns / whole));
  return element("tr", "", element("td", "", ...name), time, share);
}

/** `states` is as in Thread.ns. */
function stateTable(states: number[], knowsIo: boolean): HTMLElement {
  const whole = states.slice(0, Key.IoWait).reduce((a, b) => a + b);
  const keys = [
    Key.Running,
    Key.Runnable,
    Key.Preempted,
    Key.Blocked,
    Key.IoWait,
    Key.Sleep,
    Key.Unknown,
  ];
  const rows = keys.map((key) => {
    const known = key !== Key.IoWait || knowsIo || !states[Key.Blocked];
    const name = key === Key.IoWait ? "of which I/O" : STATE_NAMES[key];
    const row = totalsRow([swatch(STATE_COLOURS[key]), name], known ? states[key] : null, whole);
    row.dataset.state = key === Key.IoWait ? "iowait" : STATE_NAMES[key];
    return row;
  });
  return element("table", "totals", ...rows);
}

function causeTable(session: Session, causes: RangeTotals["causes"]): HTMLElement {
  const whole = causes.reduce((sum, [, ns]) => sum + ns, 0);
  const rows = causes.slice(0, MAX_CAUSES).map(([cause, ns]) => {
    const row = totalsRow([causeSwatch(cause.kind), cause.label], ns, whole);
    row.dataset.cause = String(cause.id);
    row.addEventListener("click", () => session.light(cause));
    return row;
  });
  const rest = causes.slice(MAX_CAUSES).reduce((sum, [, ns]) => sum + ns, 0);
  return element("table", "totals", ...rows, rest > 0 && totalsRow(["all others"], rest, whole));
}

function diskLines(disks: RangeTotals["disks"]): HTMLElement[] {
  const used = disks.filter(({ read, written }) => read || written);
  return used.map(({ disk, read, written }) =>
    element(
      "p",
      "muted",
      `Disk ${disk.name}: ${formatBytes(read)} read, ${formatBytes(written)} written`,
    ),
  );
}

function column(className: string, heading: string, ...children: Child[]): HTMLElement {
  return element("div", className, element("h2", "", heading), ...children);
}

function whose(threads: Thread[]): string {
  return threads.length === 1 ? threadLabel(threads[0]) : plural(threads.length, "thread");
}

/** Names them, since a search or a closed process may hide their rows. */
function memberLine(threads: Thread[]): Child {
  const names = threads.slice(0, MAX_NAMED_THREADS).map((thread) => threadLabel(thread));
  const more = threads.length > names.length ? ` and ${threads.length - names.length} more` : "";
  return threads.length > 1 && element("p", "muted members", names.join(", ") + more);
}

export class Details {
  busy = false;
  private readonly panel = byId("details");
  private work = new AbortController();

  constructor(
    private readonly session: Session,
    private readonly actions: Actions,
  ) {
    session.listen((change) => change === "selection" && this.update(session.selection));
  }

  private async update(selection: Selection | null): Promise<void> {
    this.work.abort();
    this.work = new AbortController();
    const { signal } = this.work;
    // Opening the panel in mid-drag would take rows from under the pointer.
    const dragging = selection?.kind === "range" && selection.dragging;
    if (!dragging && this.panel.hidden !== !selection) {
      this.panel.hidden = !selection;
      this.session.changed("panel");
    }
    this.busy = true;
    try {
      if (selection && !dragging) await this.showSelection(selection, signal);
    } catch (error) {
      this.show(
        signal,
        column("", "Not known", `This cannot be shown: ${(error as Error).message}.`),
      );
    }
    if (!signal.aborted) this.busy = false;
  }

  private async showSelection(selection: Selection, signal: AbortSignal): Promise<void> {
    if (selection.kind === "range") await this.showRange(selection, signal);
    else if (selection.kind === "flush") this.showFlush(selection.place, selection.parts, signal);
    else if (selection.kind === "request") this.showRequest(selection, signal);
    else await this.showInterval(selection.place, selection.wait, signal);
  }

  private show(signal: AbortSignal, ...columns: Child[]): void {
    if (signal.aborted) return;
    const close = button("close", () => this.session.select(null), "×");
    close.title = "Close (Esc)";
    this.panel.replaceChildren(...present(columns), close);
  }

  private showRequest({ item, steps }: Request, signal: AbortSignal): void {
    const rows = requestTotals(steps ?? [])
      .slice(0, MAX_CAUSES)
      .map(([{ kind, label, code, site }, ns]) => {
        const where = (code ? ` in ${code}` : "") + (site ? `, ${site}` : "");
        const row = totalsRow(
          [causeSwatch(kind), label, element("span", "muted", where)],
          ns,
          lengthOf(item),
        );
        row.dataset.kind = kind;
        return row;
      });
    const missing =
      "The page holds the paths of the slowest requests only. Use --request for this one.";
    this.show(
      signal,
      element("div", "", ...describeRequest(this.session.timeline, item)),
      column("wide", "Its causes", steps ? element("table", "totals", ...rows) : missing),
    );
  }

  private showFlush(place: Place, parts: Place[], signal: AbortSignal): void {
    const { session } = this;
    const rows = parts.map((part) => {
      const { number, key, extra } = part.item;
      const name = button("", () => session.selectFlush(part), `vCPU ${number}`);
      const cells = [name, FLUSH_KINDS[key], `waited ${formatDuration(extra, 4)}`];
      return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
    });
    this.show(
      signal,
      element("div", "", ...describeFlush(session.timeline, place)),
      parts.length > 1 && column("wide", "The whole broadcast", element("table", "parts", ...rows)),
    );
  }

  private async showInterval(place: Place, wait: Place | null, signal: AbortSignal) {
    const { timeline } = this.session;
    const { has } = timeline.manifest;
    const stacks = await timeline.stacks();
    const stack = place.item.stack || wait?.item.stack || 0;
    const wakerStack = wait?.item.wakerStack ?? 0;
    const buttons = element(
      "div",
      "actions",
      button("", () => this.actions.toWaker(), "[  Waker"),
      button("", () => this.actions.toWoken(), "Woken  ]"),
      button("", () => this.actions.fit(), "Fit  F"),
    );
    const running = place.item.key === Key.Running;
    const where = running ? "Where it last waited" : "Where it left the CPU";
    const sampled = running && place.thread.samples !== null;
    const profile = sampled && (await rangeFlame(timeline, [place.thread], place.item, signal));
    this.show(
      signal,
      element("div", "", ...(await describeInterval(timeline, place, wait?.item)), buttons),
      column("", `All of ${threadLabel(place.thread)}`, stateTable(place.thread.ns, has.iowait)),
      !has.stacks && column("wide", "Stack", howToRecordStacks()),
      profile && column("wide", "What it ran", flameGraph(profile)),
      stack > 0 && column("wide", where, stackList(stacks, stack)),
      wakerStack > 0 && column("wide", "Where it was woken from", stackList(stacks, wakerStack)),
    );
  }

  private async showRange({ span, threads: ids, name }: Range, signal: AbortSignal) {
    const { session } = this;
    const { timeline } = session;
    const { has, report } = timeline.manifest;
    const threads = [...ids].sort((a, b) => a - b).map((id) => timeline.thread(id));
    const heading = `${name ? `${name}: ` : ""}${formatDuration(lengthOf(span), 4)} of ${whose(threads)}`;
    const from = element("p", "muted", `from ${formatTime(span.start)}`);
    const adding = () => element("p", "muted", "Adding up…");
    this.show(signal, column("", heading, adding()));
    const { states, causes, disks } = await rangeTotals(timeline, threads, span, signal);
    const totals = [
      column(
        "",
        heading,
        stateTable(states, has.iowait),
        from,
        memberLine(threads),
        ...diskLines(disks),
      ),
      causes.length > 0 &&
        column("", `Causes of ${report?.focus} here`, causeTable(session, causes)),
    ];
    this.show(
      signal,
      ...totals,
      column("wide", "Flame graph", has.stacks ? adding() : howToRecordStacks()),
    );
    if (!has.stacks) return;
    const graph = flameGraph(await rangeFlame(timeline, threads, span, signal));
    this.show(signal, ...totals, column("wide", "Flame graph, on and off CPU", graph));
  }
}
