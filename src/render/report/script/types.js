// The types that several files share. The page does not include this file.

// What plot/mod.rs and plot/bars.rs write into `data-plot`. The fields are explained there.
/** @typedef {{label: string, colour: string}} Key */
/** @typedef {{kind: "layers", layers: (Key & {columns: number[][]})[]}} LayersData */
/** @typedef {{label: string, shares: string, begins: number[]}} SlotRow */
/** @typedef {{kind: "slots", states: Key[], rows: SlotRow[]}} SlotsData */
/**
 * @typedef {object} BarRow
 * @property {string} label
 * @property {number[]} starts
 * @property {number[]} lengths
 * @property {number[]} kinds
 * @property {number[]} stalls
 * @property {number[]} codes
 * @property {number[]} counts
 * @property {number[]} filled
 */
/**
 * @typedef {object} BarsData
 * @property {"bars"} kind
 * @property {(Key & {holds?: boolean})[]} kinds
 * @property {BarRow[]} rows
 * @property {number | null} loop_head
 */
/** @typedef {{label: string, captures: number, values: number[]}} TrendPoint */
/** @typedef {{kind: "trend", measure: string, steps: TrendPoint[], bad: number[][]}} TrendData */
/** @typedef {LayersData | SlotsData | BarsData | TrendData} PlotData */

/** @typedef {{from: number, to: number}} Span A stretch of an axis. */

/**
 * Where a painter draws: from 0 to `width` and `height`, in CSS pixels. Labels go left of 0.
 * @typedef {object} Surface
 * @property {CanvasRenderingContext2D} context
 * @property {number} width
 * @property {number} height
 * @property {(position: number) => number} x
 * @property {(x: number) => number} position
 * @property {(name: string) => string} colour
 * @property {(text: string, y: number) => void} label
 */

/**
 * What a tooltip says.
 * @typedef {object} Reading
 * @property {string} title
 * @property {(string | Key)[]} lines
 * @property {string} [link] Where a click leads.
 */

/**
 * Draws one kind of plot, and reads it at a position of the axis.
 * @typedef {object} Painter
 * @property {number} rows How many rows the pointer can tell apart.
 * @property {(surface: Surface) => void} draw
 * @property {(position: number, row: number, slack: number) => Reading | undefined} read
 * @property {(position: number, row: number, direction: number) => number} next The position that
 *   an arrow key leads to.
 */
