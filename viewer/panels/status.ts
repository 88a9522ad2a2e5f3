// Says when the picture is incomplete, and why.

import { byId } from "./dom";

export function showFailure(error: Error): void {
  byId("failure").textContent = `The timeline cannot be shown in full: ${error.message}.`;
  byId("failure").hidden = false;
}

/** A sign over the picture while chunks are late, or the server does not answer. */
export class LoadingSign {
  private late = false;
  private linked = true;

  setLate(late: boolean): void {
    this.late = late;
    this.show();
  }

  setLinked(linked: boolean): void {
    this.linked = linked;
    this.show();
  }

  private show(): void {
    const sign = byId("loading");
    const text = this.linked ? "Loading…" : "whywait view does not answer. Trying again…";
    if (sign.textContent !== text) sign.textContent = text;
    sign.hidden = this.linked && !this.late;
  }
}
