// Wave timelines: a row for each slot, in which each column is divided among the states.

/** As SHARE_STEPS of plot/mod.rs and COLUMNS of plot/series.rs. */
const SHARE_STEPS = 20;
const FINEST_COLUMNS = 1080;
const ROW_GAP = 2;

/**
 * @param {SlotsData} data
 * @param {Axis} axis
 * @returns {Painter}
 */
function slotsPainter({ states, rows }, axis) {
  const count = rows[0].shares.length / states.length;

  /**
   * A state's share of some columns, from 0 to 1.
   * @param {SlotRow} row
   * @param {number} state
   * @param {{start: number, end: number}} columns
   */
  function share(row, state, { start, end }) {
    let steps = 0;
    for (let column = start; column < end; column++) {
      steps += row.shares.charCodeAt(column * states.length + state) - "a".charCodeAt(0);
    }
    return steps / SHARE_STEPS / (end - start);
  }

  /** @param {Surface} surface */
  function draw({ context, width, height, x, position, colour, label }) {
    const rowHeight = height / rows.length;
    const barHeight = rowHeight - ROW_GAP;
    const columnsAt = Array.from({ length: width }, (_, pixel) =>
      columnsBetween(axis, count, position(pixel), position(pixel + 1)),
    );
    rows.forEach((row, at) => {
      const bottom = at * rowHeight + barHeight;
      label(row.label, bottom - barHeight / 2);
      const filled = columnsAt.map(() => 0);
      states.forEach((state, which) => {
        context.fillStyle = colour(state.colour);
        columnsAt.forEach((columns, pixel) => {
          const lower = Math.round(filled[pixel]);
          filled[pixel] += share(row, which, columns) * barHeight;
          const upper = Math.round(filled[pixel]);
          if (upper > lower) context.fillRect(pixel, bottom - upper, 1, upper - lower);
        });
      });
      // Gaps for waves that follow one another closely would hide the states.
      const { from, to } = axis.range;
      const begins = row.begins.map((column) => x(from + ((to - from) * column) / FINEST_COLUMNS));
      const inView = begins.filter((begin) => begin > 0);
      if (inView.filter((begin) => begin < width).length > width / 6) return;
      inView.forEach((begin) => context.clearRect(Math.floor(begin), bottom - barHeight, 1, barHeight));
    });
  }

  /** @type {Painter["read"]} */
  function read(position, row) {
    const columns = columnsBetween(axis, count, position);
    const lines = states.flatMap(({ label, colour }, state) => {
      const percent = grouped(100 * share(rows[row], state, columns));
      return percent === "0" ? [] : { colour, label: `${label}: about ${percent}%` };
    });
    const title = `${rows[row].label}, ${axis.name(position)}`;
    return { title, lines: lines.length ? lines : ["no wave"] };
  }

  return { rows: rows.length, draw, read, next: nextColumn(axis, count) };
}
