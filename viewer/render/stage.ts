// Draws a frame whenever something has changed, and at most once for each refresh of the screen.

import { lengthOf, type Span } from "../data/manifest";
import { formatDuration } from "../data/wording";
import { byId } from "../panels/dom";
import { showLabels } from "../panels/labels";
import type { LoadingSign } from "../panels/status";
import type { Session } from "../state/session";
import type { Arrow } from "./arrows";
import { drawAxis, drawMinimap } from "./axis";
import { Frame, Paints } from "./frame";
import { applyPalette } from "./palette";
import { drawPlot } from "./plot";
import { Surface } from "./surface";

const MINIMAP_HEIGHT = 34;
const AXIS_HEIGHT = 22;
const LONGEST_STEP_MS = 100;

export class Stage {
  /** Called before each frame with the time since the last; returns true to get another. */
  animate = (_ms: number) => false;
  arrows: Arrow[] = [];
  pending = false;
  private readonly plot = new Surface(byId("plot", HTMLCanvasElement));
  private readonly axis = new Surface(byId("axis", HTMLCanvasElement));
  private readonly minimap = new Surface(byId("minimap", HTMLCanvasElement));
  private readonly scroller = byId("scroller");
  private readonly prefersDark = matchMedia("(prefers-color-scheme: dark)");
  private readonly prefersStill = matchMedia("(prefers-reduced-motion: reduce)");
  private paints: Paints;
  private lastFrame = 0;
  private shownScroll = 0;

  constructor(
    private readonly session: Session,
    private readonly sign: LoadingSign,
  ) {
    this.paints = this.applyTheme();
    this.measure();
    session.timeline.store.onChange = () => this.request();
    session.listen((change) => {
      if (change === "theme") this.paints = this.applyTheme();
      if (change === "panel") this.measure();
      this.request();
    });
    this.prefersDark.addEventListener("change", () => session.changed("theme"));
    // Observers run just before the browser paints, too late to ask for a frame.
    new ResizeObserver(() => {
      this.measure();
      this.draw();
    }).observe(this.scroller);
    addEventListener("resize", () => this.request());
    this.scroller.addEventListener("scroll", () => {
      const scroll = Math.round(this.scroller.scrollTop);
      if (scroll === this.shownScroll) return;
      session.scroll = scroll;
      this.shownScroll = scroll;
      session.changed("view");
    });
  }

  private applyTheme(): Paints {
    const system = this.prefersDark.matches ? "dark" : "light";
    const { theme, timeline } = this.session;
    return new Paints(applyPalette(timeline.manifest.kinds, theme ?? system));
  }

  private measure(): void {
    const { session, scroller } = this;
    const width = scroller.clientWidth - byId("labels").offsetWidth;
    session.resize(Math.max(1, width), Math.max(1, scroller.clientHeight));
  }

  request(): void {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame((now) => {
      const { camera } = this.session;
      const ms = now - this.lastFrame > LONGEST_STEP_MS ? 16 : now - this.lastFrame;
      this.lastFrame = now;
      const animating = this.animate(ms);
      camera.advance(this.prefersStill.matches ? Infinity : ms);
      this.pending = false;
      this.draw();
      if (animating || camera.moving) this.request();
    });
  }

  private frame(
    surface: Surface,
    view: Span,
    height: number,
    background?: "page" | "panel",
  ): Frame {
    surface.begin(this.session.width, height, background && this.paints.pixel(background));
    return new Frame(this.session, surface, this.paints, view);
  }

  draw(): void {
    const { session } = this;
    const { layout, camera, scroll, height } = session;
    session.timeline.store.beginFrame();
    byId("spacer").style.height = `${Math.max(0, layout.height - height)}px`;
    if (scroll !== this.shownScroll) {
      this.shownScroll = scroll;
      this.scroller.scrollTop = scroll;
    }
    const rows = layout.visible(scroll, height);
    showLabels(session, rows);
    drawMinimap(this.frame(this.minimap, camera.whole, MINIMAP_HEIGHT, "page"));
    byId("axis-base").textContent = drawAxis(
      this.frame(this.axis, camera.view, AXIS_HEIGHT, "panel"),
    );
    const [shown, whole] = [camera.view, camera.whole].map((span) =>
      formatDuration(lengthOf(span)),
    );
    byId("extent").textContent = shown === whole ? `all ${whole}` : `${shown} of ${whole}`;
    this.arrows = drawPlot(this.frame(this.plot, camera.view, height), rows);
    this.sign.setLate(session.timeline.store.late);
  }
}
