// Starts the page: the theme, and the listeners that hand each event to its file.

const THEME_KEY = "wavelake-theme";
/** Browsers limit how often the history may be written. */
const REMEMBER_AFTER_MS = 150;
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

/**
 * Runs `use` on the browser's storage. A notebook's frame has none, and the theme is then not kept.
 * @param {(storage: Storage) => void} use
 */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {}
}

function switchTheme() {
  const { style } = document.documentElement;
  const system = darkSystem.matches ? "dark" : "light";
  const theme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  // Switching back to the system's theme follows the system again.
  style.colorScheme = theme === system ? "" : theme;
  withStorage((storage) => storage.setItem(THEME_KEY, style.colorScheme));
  redrawPlots(document.body);
}

/** @param {MouseEvent} event */
function handleClick(event) {
  const link = around(event.target, "a[href^='#']");
  const button = around(event.target, "button");
  const row = around(event.target, "tr[data-code], tr[data-line]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(link.getAttribute("href") ?? "");
  } else if (button?.id === "theme") switchTheme();
  else if (button?.matches(".captures [value]")) showCommand(button);
  else if (button?.matches("[data-choice] [value]")) choose(button, button.getAttribute("value") ?? "");
  else if (row && getSelection()?.containsNode(row, true) && !getSelection()?.isCollapsed) return;
  else if (row) selectRow(row);
}

let rememberTimer = 0;
function handleScroll() {
  markCurrentPart();
  clearTimeout(rememberTimer);
  rememberTimer = setTimeout(rememberPlace, REMEMBER_AFTER_MS);
}

withStorage((storage) => {
  document.documentElement.style.colorScheme = storage.getItem(THEME_KEY) ?? "";
});
history.scrollRestoration = "manual";
darkSystem.addEventListener("change", () => redrawPlots(document.body));
addEventListener("click", handleClick);
addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement) choose(target, target.value);
});
addEventListener("keydown", moveThroughRows);
addEventListener("scroll", handleScroll);
addEventListener("beforeunload", rememberPlace);
addEventListener("popstate", showRoute);
// While it loads, the browser scrolls to a page's id by itself.
addEventListener("load", showRoute);
showRoute();
