// A kernel's time at each step of its history. A step is one unit of the axis.

/** The scale spans at least this share of the value, so that noise does not look like change. */
const LEAST_SCALE = 0.1;
const LEAST_PIXELS_FOR_DOTS = 8;

/**
 * @param {TrendData} data
 * @returns {Painter}
 */
function trendPainter({ measure, steps, bad }) {
  const values = steps.flatMap((step) => step.values);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const scale = Math.max(most - least, LEAST_SCALE * most);
  const bottom = (least + most - scale) / 2;

  /** @param {Surface} surface */
  function draw({ context, width, height, x, colour, label }) {
    const y = (/** @type {number} */ value) => height * (1 - (value - bottom) / scale);
    for (const value of [bottom, bottom + scale]) {
      context.fillStyle = colour("grid");
      context.fillRect(0, y(value), width, 1);
      label(grouped(value), y(value));
    }
    context.textAlign = "left";
    context.fillText(steps[0].label, 0, height + 12, width / 2 - 4);
    context.textAlign = "right";
    context.fillText(steps[steps.length - 1].label, width, height + 12, width / 2 - 4);

    Object.assign(context, { fillStyle: colour("bad"), globalAlpha: BAND_OPACITY / 2 });
    bad.forEach(([from, to]) => context.fillRect(x(from), 0, x(to) - x(from), height));
    const points = (/** @type {number} */ which) =>
      steps.map((step, at) => [x(at + 0.5), y(step.values[which])]);
    const path = (/** @type {number[][]} */ corners) => new Path2D(`M${corners.join(" ")}`);
    Object.assign(context, { fillStyle: colour("accent"), globalAlpha: BAND_OPACITY });
    context.fill(path([...points(1), ...points(2).reverse()]));
    Object.assign(context, { strokeStyle: colour("accent"), globalAlpha: 1, lineWidth: 1.5 });
    context.stroke(path(points(0)));
    if (width / steps.length < LEAST_PIXELS_FOR_DOTS) return;
    points(0).forEach(([left, top]) => context.fillRect(left - 1.5, top - 1.5, 3, 3));
  }

  /** @type {Painter["read"]} */
  function read(position) {
    const { label, captures, values } = steps[Math.floor(position)];
    const [median, fastest, slowest] = values.map((value) => grouped(value, 1));
    const spread = captures > 1 ? [`${captures} captures, ${fastest} to ${slowest}`] : [];
    return { title: label, lines: [`${median} ${measure}`, ...spread] };
  }

  return { rows: 1, draw, read, next: (at, _row, direction) => Math.floor(at) + direction + 0.5 };
}
