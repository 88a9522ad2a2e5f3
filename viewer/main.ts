// Wires the parts together. data/ knows the trace, state/ what the user chose, render/ the canvases
// and panels/ the text around them; interaction/ turns input into changes of state.

import { embeddedSource, pause, servedSource } from "./data/source";
import { Timeline } from "./data/timeline";
import { bindAddress, bindControls } from "./interaction/controls";
import { bindKeyboard } from "./interaction/keyboard";
import { Navigation } from "./interaction/navigation";
import { Pointer } from "./interaction/pointer";
import { Details } from "./panels/details";
import { byId } from "./panels/dom";
import { LoadingSign, showFailure } from "./panels/status";
import { showVerdict } from "./panels/verdict";
import { Stage } from "./render/stage";
import { Session } from "./state/session";
import { fragmentOf, restore } from "./state/url";

async function start(): Promise<void> {
  const sign = new LoadingSign();
  const served = document.documentElement.dataset.chunks === "served";
  const source = served ? servedSource((up) => sign.setLinked(up)) : embeddedSource;
  const timeline = await Timeline.load(source);
  timeline.store.onError = showFailure;
  const session = new Session(timeline);
  showVerdict(session);
  const navigation = new Navigation(session);
  bindControls(session, navigation);
  const stage = new Stage(session, sign);
  const details = new Details(session, navigation);
  const pointer = new Pointer(session, navigation);
  bindKeyboard(session, stage, pointer, navigation);
  await restore(session, location.hash).catch(showFailure);
  if (!location.hash && timeline.manifest.requests?.hasChosen) await navigation.toRequest(0, 0);
  bindAddress(session);
  byId("scroller").focus();

  /** Resolves once nothing is loading, moving or waiting to be drawn. */
  const settled = async () => {
    do {
      await Promise.all([pointer.work, navigation.queue]);
      await pause(5);
    } while (stage.pending || timeline.store.busy || details.busy);
  };
  await settled();
  const fragment = () => fragmentOf(session);
  // For tests, benchmarks and the browser's console.
  Object.assign(window, {
    whywait: { session, stage, settled, fragment, paintedAt: performance.now() },
  });
}

addEventListener("unhandledrejection", ({ reason }) => showFailure(reason));
start();
