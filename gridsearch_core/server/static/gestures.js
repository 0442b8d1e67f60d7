// Turning mouse, pen and fingers into drags, pinches and turns of the wheel. Points are [clientX, clientY].

// By deltaMode, how many doublings a unit of the wheel is: pixels, lines and pages.
const WHEEL_RATES = [1 / 240, 1 / 7, 1];
// A touchpad sends its pinch as small turns of the wheel with Ctrl.
const TOUCHPAD_GAIN = 4;

export const pointOf = ({ clientX, clientY }) => [clientX, clientY];

export const distance = ([ax, ay], [bx, by]) => Math.hypot(bx - ax, by - ay);

const middle = (points) => [0, 1].map((n) => points.reduce((sum, point) => sum + point[n], 0) / points.length);

/**
 * `grab(event)` may claim a drag by returning {move(point), finish(), cancel()}. A second finger cancels that.
 * All else goes to `carry(from, to, factor)`: what lay under one point goes to the other and grows by the factor.
 * It returns whether anything changed.
 */
export function watchGestures(element, grab, carry) {
  const pointers = new Map();
  let claimed = null;

  element.onpointerdown = (event) => {
    if (event.button > 1) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pointOf(event));
    claimed?.cancel();
    claimed = pointers.size === 1 && event.button === 0 ? grab(event) : null;
  };
  element.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = [...pointers.values()], after = [...pointers.set(event.pointerId, pointOf(event)).values()];
    if (claimed) return claimed.move(after[0]);
    const spread = (points) => (points.length > 1 ? Math.max(distance(...points), 1) : 1);
    carry(middle(before), middle(after), spread(after) / spread(before));
  };
  element.onpointerup = element.onpointercancel = element.onlostpointercapture = ({ pointerId, type }) => {
    if (!pointers.delete(pointerId)) return;
    const ended = claimed;
    claimed = null;
    if (type === "pointercancel") ended?.cancel();
    else ended?.finish();
  };
  // A press would move the focus, and the middle button would start the browser's own scrolling.
  element.onmousedown = (event) => event.preventDefault();
  element.addEventListener("wheel", (event) => {
    const doublings = -WHEEL_RATES[event.deltaMode] * event.deltaY * (event.ctrlKey ? TOUCHPAD_GAIN : 1);
    const changed = carry(pointOf(event), pointOf(event), 2 ** Math.min(Math.max(doublings, -1), 1));
    // Over a picture that is whole already, the wheel scrolls the page.
    if (changed || event.ctrlKey || doublings > 0) event.preventDefault();
  }, { passive: false });
  // Despite touch-action, Chromium takes a quick drag for a fling, and swallows the next tap to stop it.
  element.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
}
