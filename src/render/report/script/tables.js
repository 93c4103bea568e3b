// Sorting, filtering and folding tables, and moving through their rows by keyboard.

/** The rows that a folded table shows, and a folded list of captures. */
const FOLDED_ROWS = 8;
const FOLDED_CAPTURES = 100;
const LONG_NAME = 24;
const ROW_KEYS = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
  ["PageDown", 20],
  ["PageUp", -20],
  ["End", Infinity],
  ["Home", -Infinity],
]);

/** @param {HTMLElement} frame */
function prepareTable(frame) {
  const rows = all("tbody tr", frame);
  for (const heading of rows.length > 1 ? all("th:not(:empty)", frame) : []) {
    const onclick = () => sortTable(frame, heading);
    heading.append(make("button", { onclick }, ...heading.childNodes));
  }
  for (const cell of all("[data-exact]", frame)) {
    cell.title = grouped(Number(cell.dataset.exact), 1);
  }
  // Long names share the table's width, and a tooltip has what is cut off.
  const names = all("td code", frame).filter((code) => code.textContent.length > LONG_NAME);
  names.forEach((code) => (code.title = code.textContent));
  const columns = new Set(names.map((code) => code.closest("td")?.cellIndex));
  frame.style.setProperty("--names", String(Math.max(columns.size, 1)));
  frame.after(make("button", { className: "more", onclick: () => unfold(frame) }));
  const list = around(frame, ".captures");
  list?.addEventListener("input", () => showRows(frame));
  showRows(frame);
}

/** @param {HTMLElement} frame */
function unfold(frame) {
  frame.classList.toggle("unfolded");
  showRows(frame);
  frame.nextElementSibling?.scrollIntoView({ block: "nearest" });
}

/**
 * Shows the rows that have every word of the filter; while it is folded, only the first of them.
 * @param {HTMLElement} frame
 */
function showRows(frame) {
  const list = around(frame, ".captures");
  const words = list?.querySelector("input")?.value.toLowerCase().split(/\s+/) ?? [];
  const rows = all("tbody tr", frame);
  const textOf = (/** @type {Element} */ row) =>
    [...row.children].map((cell) => cell.textContent).join(" ").toLowerCase();
  const matching = rows.filter((row) => words.every((word) => !word || textOf(row).includes(word)));

  const folded = list ? FOLDED_CAPTURES : FOLDED_ROWS;
  const canFold = matching.length > 1.5 * folded;
  const isFolded = canFold && !frame.classList.contains("unfolded");
  const shown = new Set(isFolded ? matching.slice(0, folded) : matching);
  rows.forEach((row) => (row.hidden = !shown.has(row)));
  const textContent = isFolded ? `Show ${grouped(matching.length - folded)} more` : "Show fewer";
  Object.assign(frame.nextElementSibling ?? {}, { hidden: !canFold, textContent });
  const count = `${grouped(matching.length)} of ${grouped(rows.length)}`;
  list?.querySelector("[role=status]")?.replaceChildren(count);
}

/**
 * Text starts ascending and numbers descending. Missing values come last either way.
 * @param {HTMLElement} frame
 * @param {HTMLElement} heading
 */
function sortTable(frame, heading) {
  const headings = all("th", frame);
  const isText = heading.classList.contains("text");
  const ascends = heading.ariaSort ? heading.ariaSort === "descending" : isText;
  headings.forEach((other) => (other.ariaSort = null));
  heading.ariaSort = ascends ? "ascending" : "descending";

  const keyed = all("tbody tr", frame).map((row) => {
    const cell = all("td", row)[headings.indexOf(heading)];
    const text = cell.dataset.exact ?? cell.textContent ?? "";
    return { row, text, number: Number(text.replace(/[,%]/g, "").replace("−", "-")) };
  });
  const collator = new Intl.Collator("en", { numeric: true });
  keyed.sort((a, b) => {
    const byNumber = a.number - b.number;
    const order = Number.isNaN(byNumber) ? collator.compare(a.text, b.text) : byNumber;
    return Number(a.text === "–") - Number(b.text === "–") || (ascends ? order : -order);
  });
  first("tbody", frame)?.append(...keyed.map(({ row }) => row));
  showRows(frame);
}

/**
 * Puts the command that makes a capture's own report in the place of its button, ready to copy.
 * @param {HTMLElement} button
 */
function showCommand(button) {
  const start = around(button, "[data-command]")?.dataset.command;
  const text = `${start} ${button.getAttribute("value")}`;
  const command = make("code", { className: "command" }, text);
  button.replaceWith(command);
  focusInPlace(command);
  getSelection()?.selectAllChildren(command);
}

/**
 * Arrow keys move through the rows of a table or a listing, and Enter follows a row.
 * @param {KeyboardEvent} event
 */
function moveThroughRows(event) {
  const frame = around(event.target, ".rows, .scroll");
  const row = around(event.target, "tbody tr");
  const step = ROW_KEYS.get(event.key);
  if (!frame || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter" && row === event.target) {
    (row?.querySelector("a") ?? row?.querySelector("button") ?? row)?.click();
  } else if (step) {
    event.preventDefault();
    const rows = all("tbody tr:not([hidden], .gap)", frame);
    const from = rows.findIndex((other) => other === (row ?? first(".chosen", frame)));
    const target = rows[clamp(from + step, 0, rows.length - 1)];
    focusInPlace(target);
    target?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }
}
