// Rows of bars: the instructions of a close-up, or the kernels, copies and calls of a run.

/** @typedef {ReturnType<typeof expandBars>[number]} Bar */

/** Pixels above a bar, where an iteration's flag is; and the height of a bar that only stalls. */
const FLAG_HEIGHT = 5;
const LOW_HEIGHT = 4;
const LEAST_LABELLED_WIDTH = 44;
/** A bar of several events is as opaque as they fill it, but at least this. */
const LEAST_OPACITY = 0.25;

/**
 * @param {BarRow} row
 * @param {BarsData["kinds"]} kinds
 */
function expandBars(row, kinds) {
  let start = 0;
  return row.starts.map((step, at) => ({
    start: (start += step),
    length: row.lengths[at],
    kind: kinds[row.kinds[at]],
    stall: row.stalls[at] ?? 0,
    code: row.codes.at(at),
    count: row.counts[at] ?? 1,
    filled: row.filled[at] ?? row.lengths[at],
  }));
}

/**
 * @param {BarsData} data
 * @param {Axis} axis
 * @returns {Painter}
 */
function barsPainter(data, axis) {
  const rows = data.rows.map((row) => expandBars(row, data.kinds));
  const page = around(axis.element, "article") ?? document.body;
  const listed = new Map(all("tr[data-code]", page).map((row) => [Number(row.dataset.code), row]));
  const listingOf = (/** @type {Bar} */ { code = -1 }) => (code < 0 ? undefined : listed.get(code));

  /**
   * @param {Surface} surface
   * @param {Bar} bar
   * @param {number} top
   * @param {number} bottom
   */
  function drawBar({ context, width, x, colour }, bar, top, bottom) {
    const inView = (/** @type {number} */ at) => Math.round(clamp(x(at), 0, width));
    const [left, right] = [inView(bar.start), inView(bar.start + bar.length)];
    const issue = bar.kind.holds ? right : inView(bar.start + bar.stall);
    const seam = right - left > 4 ? 1 : 0;
    context.fillStyle = colour(bar.kind.colour);
    context.globalAlpha = bar.count > 1 ? clamp(bar.filled / bar.length, LEAST_OPACITY, 1) : 1;
    context.fillRect(left, bottom - LOW_HEIGHT, Math.max(right - left - seam, 1), LOW_HEIGHT);
    if (!bar.kind.holds && issue < width) {
      context.fillRect(issue, top, Math.max(right - issue - seam, 1), bottom - top - LOW_HEIGHT);
    }
    context.globalAlpha = 1;

    const isInside = right - issue >= issue - left;
    const [from, to] = isInside ? [issue, right] : [left, issue];
    if (to - from < LEAST_LABELLED_WIDTH || bar.count > 1) return;
    const row = listingOf(bar);
    context.save();
    context.beginPath();
    context.rect(from, top - FLAG_HEIGHT, to - from - 4, bottom - top + FLAG_HEIGHT);
    context.clip();
    Object.assign(context, { fillStyle: colour(isInside ? "on-bar" : "muted"), textAlign: "left" });
    const middle = (top + bottom) / 2 - (isInside ? -0.5 : 2.5);
    context.fillText(row ? instructionOf(row).text : bar.kind.label, from + 4, middle);
    context.restore();
  }

  /** @param {Surface} surface */
  function draw(surface) {
    const { context, height, x, colour, label } = surface;
    const rowHeight = height / rows.length;
    rows.forEach((bars, at) => {
      const [top, bottom] = [at * rowHeight + FLAG_HEIGHT, (at + 1) * rowHeight];
      label(data.rows[at].label, (top + bottom) / 2);
      const { from, to } = axis.view;
      const inView = bars.filter((bar) => bar.start < to && bar.start + bar.length >= from);
      inView.forEach((bar) => drawBar(surface, bar, top, bottom));
      context.fillStyle = colour("text");
      for (const head of inView.filter((bar) => bar.code === data.loop_head && bar.start >= from)) {
        context.fillRect(Math.round(x(head.start)), top - 4, 1, bottom - top + 4);
        context.fillRect(Math.round(x(head.start)), top - 4, 6, 3);
      }
    });
  }

  /**
   * @param {Bar} bar
   * @returns {Reading}
   */
  function readInstruction(bar) {
    const row = listingOf(bar);
    const instruction = row && instructionOf(row);
    const times = `cycle ${grouped(bar.start)}: stall ${grouped(bar.stall)}`;
    /** @type {Reading["lines"]} */
    const lines = [`${times} of ${grouped(bar.length)} cycles`, bar.kind];
    if (row?.dataset.line) lines.push(lineName(page, row.dataset.line));
    if (bar.code === data.loop_head) lines.push("begins an iteration");
    const absence = bar.code === -1 ? "Unknown instruction" : "Not in the listing";
    return {
      title: instruction ? `${instruction.address}  ${instruction.text}` : absence,
      lines,
      link: row && linkTo(page, { code: String(bar.code) }),
    };
  }

  /**
   * @param {Bar} bar
   * @returns {Reading}
   */
  function readEvent({ kind, start, length, count, filled }) {
    const time = `${duration(length)} from ${axis.name(start)}`;
    if (count === 1) return { title: kind.label, lines: [time] };
    const lines = [time, `they fill ${duration(filled)}`, `the longest: ${kind.label}`];
    return { title: `${grouped(count)} events`, lines };
  }

  /** @type {Painter["read"]} */
  function read(position, row, slack) {
    const distance = (/** @type {Bar} */ { start, length }) =>
      Math.max(start - position, position - (start + length), 0);
    // Of overlapping bars, the later one is on top.
    const near = rows[row].filter((bar) => distance(bar) <= slack);
    const bar = near.sort((a, b) => distance(b) - distance(a)).at(-1);
    if (!bar) return { title: data.rows[row].label, lines: [`nothing at ${axis.name(position)}`] };
    const reading = bar.code === undefined ? readEvent(bar) : readInstruction(bar);
    return { ...reading, lines: [...reading.lines, data.rows[row].label].filter(Boolean) };
  }

  /** @type {Painter["next"]} */
  function next(position, row, direction) {
    const starts = rows[row].map((bar) => bar.start);
    if (direction > 0) return starts.find((start) => start > position) ?? position;
    return starts.findLast((start) => start < position) ?? position;
  }

  return { rows: rows.length, draw, read, next };
}
