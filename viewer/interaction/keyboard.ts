// Perfetto's keys.

import { byId } from "../panels/dom";
import type { Stage } from "../render/stage";
import type { Session } from "../state/session";
import type { Navigation } from "./navigation";
import type { Pointer } from "./pointer";

/** By the key's place, so that they form the same cross on any keyboard layout. */
const MOTIONS: Record<string, { zoom: number; pan: number }> = {
  KeyW: { zoom: -1, pan: 0 },
  KeyS: { zoom: 1, pan: 0 },
  KeyA: { zoom: 0, pan: -1 },
  KeyD: { zoom: 0, pan: 1 },
};
const ZOOM_PER_MS = 0.0045;
const PAN_PER_MS = 0.0013;
/** A press moves at once as far as holding the key this long would. */
const PRESS_MS = 90;

function clearNext(session: Session): void {
  if (session.selection) {
    session.select(null);
  } else if (session.cause) {
    session.light(null);
  } else {
    session.marks = session.marks.filter(({ kept }) => kept);
    if (session.choices.query) session.rearrange({ query: "" });
    session.changed("view");
  }
}

function pinSelected(session: Session): void {
  const place = session.selectedPlace;
  if (place) session.togglePin(`t${place.thread.id}`);
}

/** A list and the help need the arrows themselves, and with Alt they go back and forth. */
function arrowIsTaken({ key, target, altKey }: KeyboardEvent): boolean {
  const taker = target instanceof Element && target.closest("select, dialog");
  return key.startsWith("Arrow") && (altKey || Boolean(taker));
}

export function bindKeyboard(
  session: Session,
  stage: Stage,
  pointer: Pointer,
  navigation: Navigation,
) {
  const search = byId("search", HTMLInputElement);
  const help = byId("help", HTMLDialogElement);
  const commands: Record<string, (event: KeyboardEvent) => void> = {
    f: () => navigation.fit(),
    m: (event) => navigation.mark(event.shiftKey),
    "[": () => navigation.toWaker(),
    "]": () => navigation.toWoken(),
    ",": () => navigation.toNeighbour(-1),
    ".": () => navigation.toNeighbour(1),
    arrowleft: () => navigation.toNeighbour(-1),
    arrowright: () => navigation.toNeighbour(1),
    arrowup: () => navigation.toRow(-1),
    arrowdown: () => navigation.toRow(1),
    n: () => navigation.toMatch(),
    r: () => navigation.toSlowRequest(),
    p: () => pinSelected(session),
    "/": () => search.select(),
    "?": () => (help.open ? help.close() : help.showModal()),
    escape: () => (help.open ? help.close() : clearNext(session)),
  };

  /** When each motion key that is down was pressed. */
  const held = new Map<string, number>();
  const move = (code: string, ms: number) => {
    const { zoom, pan } = MOTIONS[code];
    session.camera.zoom(Math.exp(zoom * ZOOM_PER_MS * ms), pointer.anchor);
    session.camera.pan(pan * PAN_PER_MS * ms);
    session.changed("view");
  };
  stage.animate = (ms) => {
    for (const [code, since] of held) if (performance.now() - since > PRESS_MS) move(code, ms);
    return held.size > 0;
  };

  addEventListener("keydown", (event) => {
    // AltGr, which some layouts need for the brackets, is reported as Ctrl and Alt together.
    if (event.metaKey || (event.ctrlKey && !event.altKey) || arrowIsTaken(event)) return;
    if (event.target === search) {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      byId("scroller").focus();
      if (event.key === "Escape") session.rearrange({ query: "" });
      else navigation.showMatch();
    } else if (event.code in MOTIONS && !event.altKey) {
      if (!held.has(event.code)) move(event.code, PRESS_MS);
      held.set(event.code, held.get(event.code) ?? performance.now());
    } else if (event.key.toLowerCase() in commands) {
      commands[event.key.toLowerCase()](event);
    } else {
      return;
    }
    event.preventDefault();
  });
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
}
