// Tells clicks, double clicks and drags apart.

const DRAG_THRESHOLD = 4;

export interface Point {
  x: number;
  y: number;
}

export interface Gesture {
  drag(point: Point): void;
  drop?(point: Point): void;
  click?(): void;
}

export function pointIn(canvas: HTMLElement, event: MouseEvent): Point {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** Tells a click from a drag, which goes on outside the canvas. */
export function onGesture(
  canvas: HTMLElement,
  begin: (origin: Point, event: PointerEvent) => Gesture,
): void {
  canvas.addEventListener("pointerdown", (down) => {
    if (down.button > 1) return;
    const origin = pointIn(canvas, down);
    const gesture = begin(origin, down);
    const listening = new AbortController();
    const options = { signal: listening.signal };
    let dragged = false;
    const move = (event: PointerEvent) => {
      const point = pointIn(canvas, event);
      dragged ||= Math.hypot(point.x - origin.x, point.y - origin.y) >= DRAG_THRESHOLD;
      if (dragged) gesture.drag(point);
    };
    const end = (event: PointerEvent) => {
      listening.abort();
      if (dragged) gesture.drop?.(pointIn(canvas, event));
      else if (event.type === "pointerup") gesture.click?.();
    };
    canvas.setPointerCapture(down.pointerId);
    canvas.addEventListener("pointermove", move, options);
    canvas.addEventListener("pointerup", end, options);
    canvas.addEventListener("pointercancel", end, options);
  });
}

/**
 * A click opens the details panel, which scrolls the rows and may cover the pointer. So the second
 * click of a pair belongs to the first, whatever it lands on.
 */
export class DoubleClick {
  private state: "none" | "first" | "second" = "none";

  constructor(action: () => void) {
    const capture = { capture: true };
    const press = (event: MouseEvent) => {
      this.state = this.state === "first" && event.detail === 2 ? "second" : "none";
      if (this.state === "second") event.preventDefault();
    };
    const click = (event: MouseEvent) => {
      if (this.state !== "second" || event.detail !== 2) return;
      event.stopPropagation();
      this.state = "none";
      action();
    };
    addEventListener("mousedown", press, capture);
    addEventListener("click", click, capture);
  }

  /** To be called for each click on the canvas. */
  isFirst(): boolean {
    if (this.state !== "second") this.state = "first";
    return this.state === "first";
  }
}
