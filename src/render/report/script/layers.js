// Quantities over time: one as a line in a band from its least to its peak, or several as a stack.

/** @typedef {{mean: number, least: number, peak: number}} Bin */

const BAND_OPACITY = 0.28;

/**
 * The columns from `from` up to `to`, of `count` that divide the axis evenly. There is at least one.
 * @param {Axis} axis
 * @param {number} count
 * @param {number} from
 */
function columnsBetween({ range }, count, from, to = from) {
  const column = (/** @type {number} */ at) => ((at - range.from) / (range.to - range.from)) * count;
  const start = clamp(Math.floor(column(from)), 0, count - 1);
  return { start, end: clamp(Math.floor(column(to)), start + 1, count) };
}

/**
 * The middle of the column to the left or right.
 * @param {Axis} axis
 * @param {number} count
 * @returns {Painter["next"]}
 */
function nextColumn(axis, count) {
  const width = (axis.range.to - axis.range.from) / count;
  return (position, _row, direction) =>
    axis.range.from + (columnsBetween(axis, count, position).start + direction + 0.5) * width;
}

/**
 * `undefined` stands for time without a value.
 * @param {number[][]} runs
 * @returns {(Bin | undefined)[]}
 */
function expandRuns(runs) {
  return runs.flatMap(([count, mean, least = mean, peak = mean]) =>
    Array(count).fill(mean === undefined ? undefined : { mean, least, peak }),
  );
}

/** @param {(Bin | undefined)[]} bins */
function mergeBins(bins) {
  const known = bins.filter((bin) => bin !== undefined);
  if (known.length < 2) return known.at(0);
  return {
    mean: known.reduce((sum, bin) => sum + bin.mean, 0) / known.length,
    least: Math.min(...known.map((bin) => bin.least)),
    peak: Math.max(...known.map((bin) => bin.peak)),
  };
}

/** @param {Bin | undefined} bin */
function describeBin(bin) {
  if (!bin) return "no sample";
  const spread = bin.least < bin.peak ? ` (${grouped(bin.least)} to ${grouped(bin.peak)})` : "";
  return grouped(bin.mean, 1) + spread;
}

/**
 * @param {LayersData} data
 * @param {Axis} axis
 * @param {HTMLElement} element
 * @returns {Painter}
 */
function layersPainter(data, axis, element) {
  const layers = data.layers.map((layer) => ({ ...layer, bins: expandRuns(layer.columns) }));
  const count = layers[0].bins.length;

  /** @param {Surface} surface */
  function draw({ context, width, height, position, colour, label }) {
    const chosen = around(element, "figure")?.dataset.chosen;
    const only = layers.length === 1 ? layers[0] : layers.find((one) => one.label === chosen);
    const total = (/** @type {number} */ column) =>
      layers.reduce((sum, { bins }) => sum + (bins[column]?.mean ?? 0), 0);
    const tops = layers[0].bins.map((_, at) => (only ? (only.bins[at]?.peak ?? 0) : total(at)));
    // The means are rounded, so their sum can lie just above a whole number.
    const top = Math.max(1, Math.ceil(Math.max(...tops) - 0.05));
    const y = (/** @type {number} */ value) => height * (1 - value / top);
    for (const value of [0, top]) {
      context.fillStyle = colour("grid");
      context.fillRect(0, y(value), width, 1);
      label(grouped(value), y(value));
    }

    let previous = NaN;
    for (let x = 0; x < width; x++) {
      const { start, end } = columnsBetween(axis, count, position(x), position(x + 1));
      let base = 0;
      for (const layer of only ? [only] : layers) {
        const bin = mergeBins(layer.bins.slice(start, end));
        context.fillStyle = colour(layer.colour);
        if (bin && only) {
          context.globalAlpha = BAND_OPACITY / 2;
          context.fillRect(x, y(bin.mean), 1, height - y(bin.mean));
          context.globalAlpha = BAND_OPACITY;
          context.fillRect(x, y(bin.peak), 1, y(bin.least) - y(bin.peak));
          context.globalAlpha = 1;
          const rise = y(previous) - y(bin.mean) || 0;
          context.fillRect(x, y(bin.mean) + Math.min(rise, 0) - 0.5, 1, Math.abs(rise) + 1.5);
        } else if (bin) {
          const [upper, lower] = [Math.round(y(base + bin.mean)), Math.round(y(base))];
          context.fillRect(x, upper, 1, lower - upper);
          base += bin.mean;
        }
        previous = bin?.mean ?? NaN;
      }
    }
  }

  /** @type {Painter["read"]} */
  function read(position) {
    const { start } = columnsBetween(axis, count, position);
    const lines = layers.map(({ label, colour, bins }) => ({
      colour,
      label: `${label}: ${describeBin(bins[start])}`,
    }));
    return { title: axis.name(position), lines };
  }

  return { rows: 1, draw, read, next: nextColumn(axis, count) };
}
