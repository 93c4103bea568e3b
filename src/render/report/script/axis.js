// An axis that several plots share: the part of it in view, its cursor and its zoom controls.

/** An axis shows at least this many cycles or nanoseconds. */
const SHORTEST_VIEW = 20;
/** One step of the zoom, and the share of the view that one step of a pan moves. */
const ZOOM_STEP = 1.6;
const PAN_STEP = 0.25;

/** The axes that have been seen. @type {Map<Element, Axis>} */
const axes = new Map();

/** An axis is set up when it is first seen, and drawn again whenever its width changes. */
const axisSizes = new ResizeObserver((changes) => {
  for (const { target, contentRect } of changes) {
    if (contentRect.width > 0 && target.parentElement) axisOf(target.parentElement).draw();
  }
});

/** @param {HTMLElement} element */
function axisOf(element) {
  const axis = axes.get(element) ?? new Axis(element);
  axes.set(element, axis);
  return axis;
}

/**
 * Zooms the axis in `part` to the stretch that `from` and `length` give, with room around it.
 * @param {HTMLElement} part
 * @param {URLSearchParams} parameters
 */
function showStretch(part, parameters) {
  const [from, length] = ["from", "length"].map((key) => Number(parameters.get(key) ?? NaN));
  const element = first(".axis", part);
  if (element && length > 0 && Number.isFinite(from + length)) {
    axisOf(element).show(from - length / 2, 2 * length);
  }
}

/** @param {HTMLElement} element */
function watchAxis(element) {
  // An empty element has no height, so only changes of the width are reported.
  axisSizes.observe(element.appendChild(make("div")));
}

/** @param {Element | null} within */
function redrawPlots(within) {
  for (const axis of axes.values()) {
    if (within?.contains(axis.element) && axis.element.offsetWidth > 0) axis.draw();
  }
}

/**
 * @param {string | undefined} text Two numbers.
 * @returns {Span}
 */
function parseSpan(text = "") {
  const [from, to] = text.split(" ").map(Number);
  return { from, to };
}

class Axis {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.unit = element.dataset.unit;
    this.range = parseSpan(element.dataset.range);
    this.view = parseSpan(element.dataset.view);
    this.canZoom = this.unit !== "steps";
    this.isDrawDue = false;
    /** @type {Plot[]} */
    this.plots = all(".plot", element).map((plot) => new Plot(plot, this));
    const button = (/** @type {string} */ text, /** @type {string} */ title, key = text) =>
      make("button", { title, ariaLabel: title, onclick: () => this.press(key) }, text);
    first(".zoom", element)?.append(
      button("◂", "Earlier", "a"),
      button("▸", "Later", "d"),
      button("−", "Zoom out", "-"),
      button("+", "Zoom in"),
      button("Reset", "Reset the zoom", "0"),
    );
  }

  get length() {
    return this.view.to - this.view.from;
  }

  /**
   * Such as `cycle 1,200`, or `3.41 µs`.
   * @param {number} position
   */
  name(position) {
    if (this.unit === "ns") return duration(position, this.length / 1000);
    return `cycle ${grouped(Math.floor(position))}`;
  }

  /**
   * @param {number} from
   * @param {number} length
   */
  show(from, length) {
    const shown = Math.min(length, this.range.to - this.range.from);
    const start = clamp(from, this.range.from, this.range.to - shown);
    this.view = { from: start, to: start + shown };
    if (!this.isDrawDue) requestAnimationFrame(() => this.draw());
    this.isDrawDue = true;
  }

  /**
   * Multiplies the length in view by `factor`, and keeps `fixed` in its place.
   * @param {number} factor
   * @param {number} fixed
   */
  zoom(factor, fixed) {
    const length = Math.max(this.length * factor, SHORTEST_VIEW);
    this.show(fixed - ((fixed - this.view.from) * length) / this.length, length);
  }

  /** @param {number} distance */
  pan(distance) {
    this.show(this.view.from + distance, this.length);
  }

  /**
   * Zooms or pans, as Perfetto's keys do. Returns whether the key is one of those.
   * @param {string} key
   */
  press(key, fixed = this.view.from + this.length / 2) {
    const firstView = parseSpan(this.element.dataset.view);
    if (!this.canZoom) return false;
    if (["+", "=", "w"].includes(key)) this.zoom(1 / ZOOM_STEP, fixed);
    else if (["-", "s"].includes(key)) this.zoom(ZOOM_STEP, fixed);
    else if (key === "a") this.pan(-PAN_STEP * this.length);
    else if (key === "d") this.pan(PAN_STEP * this.length);
    else if (key === "0") this.show(firstView.from, firstView.to - firstView.from);
    else return false;
    return true;
  }

  /** @param {number | undefined} position */
  moveCursor(position) {
    this.plots.forEach((plot) => plot.showCursor(position));
  }

  draw() {
    this.isDrawDue = false;
    this.plots.forEach((plot) => plot.draw());
    const locator = first(".locator", this.element);
    const run = locator ? parseSpan(locator.dataset.range) : this.range;
    const percent = (/** @type {number} */ at) => (100 * (at - run.from)) / (run.to - run.from);
    const spans = { held: this.range, view: this.view };
    for (const [name, { from, to }] of Object.entries(spans)) {
      locator?.style.setProperty(`--${name}-from`, `${percent(from)}%`);
      locator?.style.setProperty(`--${name}-to`, `${percent(to)}%`);
    }
    const { from, to } = this.view;
    const ends = `${this.name(from)} to ${this.name(to).replace("cycle ", "")}`;
    const place = locator ? `, ${grouped(percent(from), 1)}% into the run` : "";
    first(".zoom output", this.element)?.replaceChildren(`In view: ${ends}${place}`);
  }
}
