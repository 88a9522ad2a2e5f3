// The toolbar, the gutter's buttons and the address bar.

import { plural } from "../data/wording";
import { byId } from "../panels/dom";
import type { RowChoices } from "../state/rows";
import type { Session } from "../state/session";
import { fragmentOf, restore } from "../state/url";
import type { Navigation } from "./navigation";

/** Browsers limit how often the address may change. */
const URL_DELAY_MS = 150;

function bindToolbar(session: Session): void {
  const { choices } = session;
  const search = byId("search", HTMLInputElement);
  const sort = byId("sort", HTMLSelectElement);
  const idle = byId("idle");
  const help = byId("help", HTMLDialogElement);
  search.addEventListener("input", () => session.rearrange({ query: search.value }));
  sort.addEventListener("change", () => {
    session.rearrange({ sort: sort.value as RowChoices["sort"] });
  });
  idle.addEventListener("click", () => session.rearrange({ showIdle: !choices.showIdle }));
  byId("theme").addEventListener("click", () => {
    session.theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    session.changed("theme");
  });
  byId("show-help").addEventListener("click", () => help.showModal());
  help.addEventListener("click", () => help.close());

  session.listen((change) => {
    if (change !== "rows") return;
    const { idleCount, rows } = session.layout;
    if (search.value !== choices.query) search.value = choices.query;
    sort.value = choices.sort;
    idle.textContent = choices.showIdle
      ? "Fold idle threads"
      : `Show ${plural(idleCount, "idle thread")}`;
    idle.hidden = choices.query !== "" || (!choices.showIdle && !idleCount);
    search.style.color = rows.some(({ kind }) => kind === "thread" || kind === "process")
      ? ""
      : "var(--io)";
  });
}

function bindGutter(session: Session, navigation: Navigation): void {
  byId("labels").addEventListener("click", ({ target }) => {
    const control =
      target instanceof Element && target.closest("[data-pin], [data-slowest], [data-toggle]");
    if (!(control instanceof HTMLElement)) return;
    const { pin, toggle } = control.dataset;
    if (pin) session.togglePin(pin);
    else if ("slowest" in control.dataset) navigation.toSlowRequest();
    else if (toggle) session.toggleOpen(toggle);
  });
}

/** Once the address that the page was opened with has been read. */
export function bindAddress(session: Session): void {
  let due = false;
  const write = () => {
    due = false;
    const fragment = fragmentOf(session);
    if (fragment !== location.hash) history.replaceState(null, "", fragment);
  };
  session.listen((change) => {
    if (due || change === "hover") return;
    due = true;
    setTimeout(write, URL_DELAY_MS);
  });
  addEventListener("hashchange", ({ newURL }) => restore(session, new URL(newURL).hash));
}

export function bindControls(session: Session, navigation: Navigation): void {
  bindToolbar(session);
  bindGutter(session, navigation);
}
