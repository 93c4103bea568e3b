// One plot: its canvas and ticks, its tooltip, and what the pointer and the keys do in it.

/** Pixels around what a painter draws. With the top, the bottom is AXIS_HEIGHT of plot/mod.rs. */
const MARGIN = { left: 88, top: 6, right: 2, bottom: 20 };
const PIXELS_BETWEEN_TICKS = 24;
/** How near the pointer must be to a thin bar, and how far it moves before that is a drag. */
const SLACK_PIXELS = 3;

/**
 * @param {PlotData} data
 * @param {Axis} axis
 * @param {HTMLElement} element
 * @returns {Painter}
 */
function painterOf(data, axis, element) {
  if (data.kind === "layers") return layersPainter(data, axis, element);
  if (data.kind === "slots") return slotsPainter(data, axis);
  return data.kind === "bars" ? barsPainter(data, axis) : trendPainter(data);
}

/**
 * The values that the colours have in the present theme. A canvas cannot read CSS variables.
 * @param {HTMLElement} probe
 */
function themeColours(probe) {
  /** @type {Record<string, string>} */
  const known = {};
  const lookUp = (/** @type {string} */ name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  return (/** @type {string} */ name) => (known[name] ??= lookUp(name));
}

class Plot {
  /**
   * @param {HTMLElement} element
   * @param {Axis} axis
   */
  constructor(element, axis) {
    this.element = element;
    this.axis = axis;
    this.painter = painterOf(JSON.parse(element.dataset.plot ?? ""), axis, element);
    this.canvas = make("canvas");
    this.cursor = make("div", { className: "cursor", hidden: true });
    this.tooltip = make("div", { className: "tooltip", role: "status", hidden: true });
    element.append(this.canvas, this.cursor, this.tooltip);
    /** The place that was last read. */
    this.position = NaN;
    this.row = 0;
    /** @type {Reading | undefined} */
    this.reading = undefined;
    /** @type {{x: number, position: number, hasMoved: boolean} | undefined} */
    this.drag = undefined;

    element.onpointerdown = (event) => this.startDrag(event);
    element.onpointermove = (event) => this.movePointer(event);
    element.onclick = () => !this.drag?.hasMoved && this.follow();
    element.onpointerleave = (event) => event.pointerType !== "touch" && this.leave();
    element.onblur = () => this.leave();
    element.onkeydown = (event) => this.press(event);
    element.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  get width() {
    return this.element.clientWidth - MARGIN.left - MARGIN.right;
  }

  get height() {
    return this.element.clientHeight - MARGIN.top - MARGIN.bottom;
  }

  /** @param {MouseEvent} event */
  positionOf(event) {
    const x = event.clientX - this.element.getBoundingClientRect().left - MARGIN.left;
    return this.axis.view.from + (x / this.width) * this.axis.length;
  }

  draw() {
    const { canvas, element, width, height } = this;
    const { view, length } = this.axis;
    canvas.width = Math.round(element.clientWidth * devicePixelRatio);
    canvas.height = Math.round(element.clientHeight * devicePixelRatio);
    const context = canvas.getContext("2d");
    if (!context || width <= 0) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(MARGIN.left, MARGIN.top);
    context.font = `11px ${getComputedStyle(element).fontFamily}`;
    context.textBaseline = "middle";
    const colour = themeColours(canvas);
    /** @type {Surface} */
    const surface = {
      context,
      width,
      height,
      colour,
      x: (position) => ((position - view.from) / length) * width,
      position: (x) => view.from + (x / width) * length,
      label: (text, y) => {
        Object.assign(context, { fillStyle: colour("muted"), textAlign: "right" });
        context.fillText(text, -8, y, MARGIN.left - 8);
      },
    };
    if (this.axis.canZoom) this.drawTicks(surface);
    this.painter.draw(surface);
  }

  /** @param {Surface} surface */
  drawTicks({ context, width, height, x, colour }) {
    const { view, length, unit } = this.axis;
    const text = (/** @type {number} */ at, /** @type {number} */ step) =>
      unit === "ns" ? duration(at, step) : grouped(at);
    const widest = context.measureText(text(view.to, length / 20)).width;
    const step = roundStep((length * (widest + PIXELS_BETWEEN_TICKS)) / width);
    const firstTick = Math.ceil(view.from / step);
    context.textAlign = "center";
    for (let count = 0; count <= length / step; count++) {
      const tick = (firstTick + count) * step;
      const label = text(tick, step);
      context.fillStyle = colour("grid");
      context.fillRect(Math.floor(x(tick)), 0, 1, height + 4);
      context.fillStyle = colour("muted");
      const fits = x(tick) + context.measureText(label).width / 2 < width;
      if (fits) context.fillText(label, x(tick), height + 12);
    }
  }

  /** @param {number | undefined} position */
  showCursor(position) {
    const share = ((position ?? NaN) - this.axis.view.from) / this.axis.length;
    this.cursor.hidden = !(share >= 0 && share <= 1);
    this.cursor.style.left = `calc(${MARGIN.left}px + ${share} * (100% - ${MARGIN.left + MARGIN.right}px))`;
  }

  /**
   * Shows the cursor and the tooltip.
   * @param {number} position
   * @param {number} row
   * @param {number} slack How far from a bar `position` may be.
   */
  readAt(position, row, slack) {
    const { tooltip, painter, axis } = this;
    Object.assign(this, { position, row: clamp(row, 0, painter.rows - 1) });
    const isInView = position >= axis.view.from && position < axis.view.to;
    const reading = isInView ? painter.read(position, this.row, slack) : undefined;
    this.reading = reading;
    axis.moveCursor(position);
    this.element.classList.toggle("linked", Boolean(reading?.link));
    tooltip.hidden = !reading;
    if (!reading) return;
    const line = (/** @type {string | Key} */ line) =>
      typeof line === "string"
        ? make("div", {}, line)
        : make("div", {}, make("i", { className: `c-${line.colour}` }), line.label);
    tooltip.replaceChildren(make("b", {}, reading.title), ...reading.lines.map(line));
    const x = this.cursor.offsetLeft;
    const room = this.element.clientWidth - tooltip.offsetWidth;
    const left = x + 12 <= room ? x + 12 : x - 12 - tooltip.offsetWidth;
    const below = painter.rows > 1 ? ((this.row + 1) * this.height) / painter.rows : 0;
    tooltip.style.translate = `${Math.max(left, 0)}px ${MARGIN.top + below + 2}px`;
  }

  leave() {
    this.tooltip.hidden = true;
    this.axis.moveCursor(undefined);
  }

  follow() {
    if (this.reading?.link) go(this.reading.link);
  }

  /** @param {PointerEvent} event */
  startDrag(event) {
    this.drag = { x: event.clientX, position: this.positionOf(event), hasMoved: false };
    this.element.setPointerCapture(event.pointerId);
    this.movePointer(event);
  }

  /** @param {PointerEvent} event */
  movePointer(event) {
    const drag = event.buttons ? this.drag : undefined;
    if (drag) drag.hasMoved ||= Math.abs(event.clientX - drag.x) > SLACK_PIXELS;
    if (drag?.hasMoved) {
      this.axis.pan(drag.position - this.positionOf(event));
      this.leave();
      return;
    }
    const y = event.clientY - this.element.getBoundingClientRect().top - MARGIN.top;
    const row = Math.floor((y / this.height) * this.painter.rows);
    this.readAt(this.positionOf(event), row, (SLACK_PIXELS * this.axis.length) / this.width);
  }

  /**
   * The wheel zooms with Ctrl, as a pinch does, and pans sideways. Otherwise it scrolls the page.
   * @param {WheelEvent} event
   */
  turnWheel(event) {
    const zooms = event.ctrlKey || event.metaKey;
    if (!this.axis.canZoom || (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY))) return;
    event.preventDefault();
    if (zooms) this.axis.zoom(ZOOM_STEP ** clamp(event.deltaY / 40, -1, 1), this.positionOf(event));
    else this.axis.pan((event.deltaX / this.width) * this.axis.length);
    this.leave();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const { axis, painter } = this;
    const isInView = (/** @type {number} */ at) => at >= axis.view.from && at < axis.view.to;
    const here = isInView(this.position) ? this.position : axis.view.from + axis.length / 2;
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (sideways) {
      const next = painter.next(here, this.row, sideways);
      if (!isInView(next)) axis.show(next - axis.length / 2, axis.length);
      this.readAt(isInView(next) ? next : here, this.row, 0);
    } else if (down && painter.rows > 1) this.readAt(here, this.row + down, 0);
    else if (event.key === "Enter") this.follow();
    else if (event.key === "Escape" || axis.press(event.key, here)) this.leave();
    else return;
    event.preventDefault();
  }
}
