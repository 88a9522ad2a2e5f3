// The mouse: hovering, clicking, dragging and the wheel.

import { lengthOf } from "../data/manifest";
import { clamp } from "../data/search";
import { type Place, placeAt } from "../data/wakeups";
import { byId } from "../panels/dom";
import { showTooltip, tooltipContent } from "../panels/tooltip";
import { pick } from "../state/pick";
import { threadsIn } from "../state/range";
import type { Session } from "../state/session";
import { DoubleClick, type Gesture, onGesture, type Point, pointIn } from "./gestures";
import type { Navigation } from "./navigation";

const ZOOM_PER_WHEEL_PIXEL = 0.004;
const PIXELS_PER_WHEEL_LINE = 24;

export class Pointer {
  /** Where keys zoom: from 0 at the plot's left edge to 1 at its right. */
  anchor = 0.5;
  /** The clicks and hovers so far, which may be waiting for a chunk. */
  work = Promise.resolve();
  private readonly plot = byId("plot");
  private hovers = 0;
  private clicks = 0;
  private hoveredView = "";

  constructor(
    private readonly session: Session,
    navigation: Navigation,
  ) {
    const { plot } = this;
    const panning = (event: PointerEvent) =>
      event.shiftKey || event.button === 1 || event.pointerType === "touch";
    const doubleClick = new DoubleClick(() => this.work.then(() => navigation.fit()));
    onGesture(plot, (origin, event) => ({
      ...(panning(event) ? this.pan(origin) : this.measure(origin, true)),
      click: () => doubleClick.isFirst() && this.run(this.click(origin)),
    }));
    onGesture(byId("axis"), (origin, event) =>
      panning(event) ? this.pan(origin) : this.measure(origin, false),
    );
    onGesture(byId("minimap"), (origin) => this.brush(origin));
    plot.addEventListener("pointermove", (event) =>
      this.run(this.hover(event.buttons ? null : event)),
    );
    plot.addEventListener("pointerleave", () => this.run(this.hover(null)));
    addEventListener("pointermove", (event) => {
      this.anchor = this.anchorOf(event);
    });
    for (const id of ["scroller", "axis", "minimap"]) {
      byId(id).addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    }
    session.listen(() => {
      if (this.hoveredView && this.hoveredView !== this.viewKey()) this.run(this.hover(null));
    });
  }

  private run(task: Promise<void>): void {
    const caught = task.catch(this.session.timeline.store.onError);
    this.work = this.work.then(() => caught);
  }

  private viewKey(): string {
    const { camera, scroll, height } = this.session;
    return [camera.target.start, camera.target.end, scroll, height].join();
  }

  private anchorOf(event: MouseEvent): number {
    const { x } = pointIn(this.plot, event);
    return x < 0 ? 0.5 : Math.min(x / this.session.width, 1);
  }

  private async hover(event: MouseEvent | null): Promise<void> {
    const { session } = this;
    const ticket = ++this.hovers;
    this.hoveredView = event ? this.viewKey() : "";
    const point = event && pointIn(this.plot, event);
    const target = point && (await pick(session, point.x, point.y));
    const content = await tooltipContent(session, target);
    if (ticket !== this.hovers) return;
    showTooltip(content, event?.clientX, event?.clientY);
    const place = target?.hit?.kind === "interval" ? target.hit.place : null;
    if (place?.item.index === session.hover?.item.index && place?.thread === session.hover?.thread)
      return;
    session.hover = place;
    session.changed("hover");
  }

  private async click({ x, y }: Point): Promise<void> {
    const { session } = this;
    const ticket = ++this.clicks;
    const hit = (await pick(session, x, y))?.hit;
    if (ticket !== this.clicks) return;
    if (!hit) session.select(null);
    else if (hit.kind === "cause") session.light(hit.cause);
    else if (hit.kind === "shared") session.light(hit.causes[0][0]);
    else if (hit.kind === "step") this.showThread(hit.step.cause.thread);
    else if (hit.kind === "request")
      await session.selectRequest(hit.lane, hit.item.index).then(() => session.revealRequest());
    else if (hit.kind === "marker") await this.followMarker(hit.place, session.timeAt(x));
    else if (hit.kind === "flush") await session.selectFlush(hit.place);
    else await session.selectInterval(hit.place);
  }

  /** A guest's wait for the host leads to what the host's thread was doing. */
  private async followMarker(marker: Place, time: number): Promise<void> {
    const { session } = this;
    const { other, start, end } = marker.item;
    const host =
      other !== null && (await placeAt(session.timeline, other, clamp(time, start, end - 1)));
    if (!host) return session.selectMarker(marker);
    await session.selectInterval(host);
    session.reveal(host.thread);
  }

  private showThread(id: number): void {
    if (id >= 0) this.session.reveal(this.session.timeline.thread(id));
  }

  private pan(origin: Point): Gesture {
    const { session } = this;
    const { scroll, camera } = session;
    const { view } = camera;
    return {
      drag({ x, y }) {
        const shift = ((origin.x - x) / session.width) * lengthOf(view);
        camera.jumpTo({ start: view.start + shift, end: view.end + shift });
        session.scroll = Math.round(scroll + origin.y - y);
        session.changed("view");
      },
    };
  }

  private measure(origin: Point, byRows: boolean): Gesture {
    const { session } = this;
    const timeAt = (x: number) => Math.round(session.timeAt(clamp(x, 0, session.width)));
    const rowAt = (y: number) =>
      session.layout.indexAt(clamp(y, 0, session.height - 1), session.scroll);
    const [firstTime, firstRow] = [timeAt(origin.x), rowAt(origin.y)];
    const update = ({ x, y }: Point, dragging: boolean) => {
      const { layout, scroll } = session;
      const span = { start: Math.min(firstTime, timeAt(x)), end: Math.max(firstTime, timeAt(x)) };
      const crossed = byRows ? layout.crossed(firstRow, rowAt(y), scroll) : [];
      session.select({ kind: "range", span, threads: threadsIn(crossed, layout.rows), dragging });
    };
    return { drag: (point) => update(point, true), drop: (point) => update(point, false) };
  }

  /** On the minimap, a drag moves the view's frame from inside it, and else draws a new one. */
  private brush(origin: Point): Gesture {
    const { session } = this;
    const { camera } = session;
    const { whole, view } = camera;
    const timeAt = (x: number) => whole.start + clamp(x / session.width, 0, 1) * lengthOf(whole);
    const first = timeAt(origin.x);
    const inside = first >= view.start && first <= view.end && lengthOf(view) < lengthOf(whole);
    return {
      drag({ x }) {
        const shift = timeAt(x) - first;
        if (inside) camera.jumpTo({ start: view.start + shift, end: view.end + shift });
        else camera.jumpTo({ start: first + Math.min(shift, 0), end: first + Math.max(shift, 0) });
        session.changed("view");
      },
      click() {
        camera.glideTo({ start: first - lengthOf(view) / 2, end: first + lengthOf(view) / 2 });
        session.changed("view");
      },
    };
  }

  private wheel(event: WheelEvent): void {
    const { camera, width } = this.session;
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE;
    if (event.ctrlKey || event.metaKey) {
      camera.zoom(Math.exp(event.deltaY * scale * ZOOM_PER_WHEEL_PIXEL), this.anchorOf(event));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      camera.pan(((event.deltaX || event.deltaY) * scale) / width);
    } else {
      return;
    }
    event.preventDefault();
    this.session.changed("view");
  }
}
