// Wires the parts together. data/ knows the trace, state/ what the user chose, render/ the canvases
// and panels/ the text around them; interaction/ turns input into changes of state.

import { Timeline } from "./data/timeline";
import { bindControls } from "./interaction/controls";
import { bindKeyboard } from "./interaction/keyboard";
import { Navigation } from "./interaction/navigation";
import { Pointer } from "./interaction/pointer";
import { Details } from "./panels/details";
import { byId } from "./panels/dom";
import { showVerdict } from "./panels/verdict";
import { Stage } from "./render/stage";
import { Session } from "./state/session";
import { restore } from "./state/url";

function showFailure(error: Error): void {
  byId("failure").textContent = `The timeline cannot be shown in full: ${error.message}.`;
  byId("failure").hidden = false;
}

async function start(): Promise<void> {
  const timeline = await Timeline.load();
  timeline.store.onError = showFailure;
  const session = new Session(timeline);
  showVerdict(session);
  bindControls(session);
  const stage = new Stage(session);
  const navigation = new Navigation(session);
  const details = new Details(session, navigation);
  const pointer = new Pointer(session, navigation);
  bindKeyboard(session, stage, pointer, navigation);
  await restore(session, location.hash);
  byId("scroller").focus();

  /** Resolves once nothing is loading, moving or waiting to be drawn. */
  const settled = async () => {
    do {
      await Promise.all([pointer.work, navigation.queue]);
      await new Promise((resolve) => setTimeout(resolve, 5));
    } while (stage.pending || timeline.store.busy || details.busy);
  };
  await settled();
  // For tests, benchmarks and the browser's console.
  Object.assign(window, { whywait: { session, stage, settled, paintedAt: performance.now() } });
}

addEventListener("unhandledrejection", ({ reason }) => showFailure(reason));
start();
