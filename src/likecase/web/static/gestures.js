// Dragging with one pointer, and pinching with two.

const LEAST_DRAG = 4;

/** Follow the pointer that has just gone down. `end` learns whether it "dragged", "clicked" or was "cancelled". */
export function drag(down, move, end = () => {}) {
  if (!down.isPrimary) return;
  const { target } = down;
  const listening = new AbortController();
  const on = (name, listener) => target.addEventListener(name, listener, { signal: listening.signal });
  let hasMoved = false;
  const finish = (outcome) => {
    listening.abort();
    end(outcome);
  };
  target.setPointerCapture(down.pointerId);
  on("pointermove", (event) => {
    const moved = [event.clientX - down.clientX, event.clientY - down.clientY];
    hasMoved ||= Math.hypot(...moved) > LEAST_DRAG;
    if (hasMoved) move(event, ...moved);
  });
  on("pointerup", () => finish(hasMoved ? "dragged" : "clicked"));
  on("pointercancel", () => finish("cancelled"));
  // A second finger makes it a pinch.
  on("pointerdown", () => finish("cancelled"));
}

/** `zoom(factor, middle, moved)` follows two fingers: the point between them, and how far that has moved. */
export function onPinch(element, zoom) {
  const fingers = new Map();
  const measure = () => {
    const [one, other] = fingers.values();
    return {
      span: Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1,
      clientX: (one.clientX + other.clientX) / 2,
      clientY: (one.clientY + other.clientY) / 2,
    };
  };
  element.addEventListener("pointerdown", (event) => event.pointerType === "touch" && fingers.set(event.pointerId, event));
  element.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    const before = fingers.size === 2 && measure();
    fingers.set(event.pointerId, event);
    if (!before) return;
    const after = measure();
    zoom(after.span / before.span, after, [after.clientX - before.clientX, after.clientY - before.clientY]);
  });
  for (const name of ["pointerup", "pointercancel"]) element.addEventListener(name, (event) => fingers.delete(event.pointerId));
}
