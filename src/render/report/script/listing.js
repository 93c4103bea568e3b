// The selection in the code. `code` names an instruction. `line`, `opcode` and `class` name a group
// of them, which is stepped through from the costliest on.

const GROUPS = ["line", "opcode", "class"];

/**
 * What a row of the instructions says. trace/listing.rs writes it.
 * @param {HTMLElement} row
 */
function instructionOf(row) {
  const [address, hits, cycles, share] = [...row.children].map((cell) => cell.textContent ?? "");
  const text = row.lastElementChild?.childNodes[1]?.textContent ?? "";
  return { address, hits, cycles, share, text };
}

/**
 * @param {Element} page
 * @param {string | number} code
 */
function instructionRow(page, code) {
  return first(`tr[data-code="${CSS.escape(String(code))}"]`, page);
}

/**
 * @param {HTMLElement} row
 * @param {string} key
 */
function groupOf(row, key) {
  return key === "opcode" ? instructionOf(row).text.split(/\s/)[0] : row.dataset[key];
}

/**
 * Such as `gemm.py:98`.
 * @param {Element} page
 * @param {string} line
 */
function lineName(page, line) {
  const [file, number] = line.split(":");
  return `${first(`[data-file="${CSS.escape(file)}"]`, page)?.dataset.name ?? "line"}:${number}`;
}

/** @param {HTMLElement} row */
function loadsOf(row) {
  return row.dataset.loads?.split(" ") ?? [];
}

/**
 * Scrolls a row to the middle of its listing, unless it is in view there.
 * @param {HTMLElement | null | undefined} row
 */
function reveal(row) {
  const pane = around(row ?? null, ".scroll");
  if (!row || !pane) return;
  const { top, height } = row.getBoundingClientRect();
  const offset = top - pane.getBoundingClientRect().top;
  if (offset < height || offset > pane.clientHeight - height) {
    pane.scrollTop += offset - pane.clientHeight / 2;
  }
}

/**
 * Marks what `parameters` select. Returns the element to go to, if they select anything.
 * @param {HTMLElement} page
 * @param {URLSearchParams} parameters
 */
function showSelection(page, parameters) {
  const inspector = first(".inspector", page);
  if (!inspector) return null;
  for (const row of all(".chosen, .member, .load, .waiter", page)) {
    row.classList.remove("chosen", "member", "load", "waiter");
  }
  const terms = [...parameters].filter(([key]) => GROUPS.includes(key));
  const isGroup = terms.length > 0;
  const code = parameters.get("code");
  const rows = isGroup ? all("tr[data-code]", page) : [];
  const members = rows.filter((row) => terms.every(([key, value]) => groupOf(row, key) === value));
  members.sort((a, b) => Number(a.dataset.rank) - Number(b.dataset.rank));
  const row = code ? instructionRow(page, code) : members.at(0);
  markSource(page, parameters.get("line") ?? row?.dataset.line);
  if (!row) {
    const isMissing = Boolean(code) || isGroup;
    const hint = isMissing
      ? "The listing lacks this instruction. A report of this capture alone has room for more."
      : "Choose an instruction or a source line. Arrow keys move, and Enter chooses.";
    inspector.replaceChildren(make("p", { className: "note" }, hint));
    return isMissing ? inspector : null;
  }

  members.forEach((member) => member.classList.add("member"));
  row.classList.add("chosen");
  reveal(row);
  const focused = around(document.activeElement, ".inspector button")?.title;
  const steps = isGroup ? [stepper(page, Object.fromEntries(terms), members, row)] : [];
  inspector.replaceChildren(...steps, describe(page, row), ...markRelated(page, row));
  if (focused) focusInPlace(all("button", inspector).find((button) => button.title === focused));
  return row;
}

/**
 * @param {HTMLElement} page
 * @param {string | undefined} line
 */
function markSource(page, line) {
  const row = line ? first(`.source [data-line="${CSS.escape(line)}"]`, page) : null;
  row?.classList.add("chosen");
  reveal(row);
}

/**
 * @param {HTMLElement} page
 * @param {HTMLElement} row
 */
function describe(page, row) {
  const { address, hits, cycles, share, text } = instructionOf(row);
  const { line, stall = "0.00%" } = row.dataset;
  const figures = ` ${hits} hits of ${cycles} cycles: ${share} of lifetime, ${stall} stall `;
  const source = line ? [make("a", { href: linkTo(page, { line }) }, lineName(page, line))] : [];
  return make("p", {}, make("code", {}, `${address}  ${text}`), figures, ...source);
}

/**
 * Marks a wait's loads, or the waits for a load, and returns a paragraph of links to them.
 * @param {HTMLElement} page
 * @param {HTMLElement} row
 */
function markRelated(page, row) {
  const code = row.dataset.code ?? "";
  const isWait = loadsOf(row).length > 0;
  const related = isWait
    ? loadsOf(row).flatMap((load) => instructionRow(page, load) ?? [])
    : all("tr[data-loads]", page).filter((wait) => loadsOf(wait).includes(code));
  const links = related.map((other) => {
    other.classList.add(isWait ? "load" : "waiter");
    const { address, text } = instructionOf(other);
    const href = linkTo(page, { code: other.dataset.code ?? "" });
    return make("a", { href, title: text }, `${address} ${text.split(/\s/)[0]}`);
  });
  const words = isWait ? "Waits for" : "Awaited by";
  return links.length ? [make("p", { className: "related" }, words, ...links)] : [];
}

/**
 * The buttons that lead to the previous and the next instruction of a group.
 * @param {HTMLElement} page
 * @param {Record<string, string>} group
 * @param {HTMLElement[]} members
 * @param {HTMLElement} row
 */
function stepper(page, group, members, row) {
  const at = members.indexOf(row);
  const button = (/** @type {string} */ title, /** @type {number} */ step) => {
    const code = members.at((at + step) % members.length)?.dataset.code ?? "";
    const onclick = () => go(linkTo(page, { ...group, code }), true);
    return make("button", { title, onclick, disabled: members.length < 2 }, title);
  };
  const name = group.line ? lineName(page, group.line) : Object.values(group).join(", ");
  const position = make("span", {}, `${name}: ${at + 1} of ${members.length} by cost`);
  return make("div", { className: "stepper" }, position, button("Previous", -1), button("Next", 1));
}

/** @param {HTMLElement} row An instruction or a source line. */
function selectRow(row) {
  const { code, line = "" } = row.dataset;
  focusInPlace(row);
  go(linkTo(currentRoute().page, code ? { code } : { line }));
}
