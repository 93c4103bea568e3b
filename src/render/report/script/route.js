// The URL says what is shown: `#PAGE?KEY=VALUE&…`. Back and reload return to the place one was at.

/** The keys of the choices that last while one stays on a page. */
const CHOICES = ["se", "state"];

/** The link by which each entry of the history was left. @type {Map<number, HTMLElement>} */
const exits = new Map();

function currentRoute(hash = location.hash) {
  const [, id, query] = /^#?([^?]*)\??(.*)/.exec(hash) ?? [];
  const pages = all("article");
  const page = pages.find((page) => page.id === id) ?? pages[0];
  return { page, parameters: new URLSearchParams(query) };
}

/**
 * @param {Element} page
 * @param {Record<string, string> | URLSearchParams} parameters
 */
function linkTo(page, parameters) {
  const query = String(new URLSearchParams(parameters)).replaceAll("%3A", ":");
  return `#${page.id}${query && "?"}${query}`;
}

function rememberPlace() {
  history.replaceState({ entry: history.state?.entry ?? Math.random(), top: scrollY }, "");
}

/**
 * Goes to a link of this file. With `replace`, Back skips the present place.
 * @param {string} link
 */
function go(link, replace = false) {
  const [here, there] = [currentRoute(), currentRoute(link)];
  for (const key of here.page === there.page ? CHOICES : []) {
    const value = here.parameters.get(key);
    if (value) there.parameters.set(key, value);
  }
  const target = linkTo(there.page, there.parameters);
  rememberPlace();
  if (document.activeElement instanceof HTMLElement) {
    exits.set(history.state.entry, document.activeElement);
  }
  history[replace || target === location.hash ? "replaceState" : "pushState"](null, "", target);
  showRoute();
}

/**
 * Makes a choice, such as that of the engine, and stays in place.
 * @param {HTMLElement} control
 * @param {string} value
 */
function choose(control, value) {
  const { page, parameters } = currentRoute();
  parameters.set(around(control, "[data-choice]")?.dataset.choice ?? "", value);
  history.replaceState(history.state, "", linkTo(page, parameters));
  rememberPlace();
  showChoices(page, parameters);
}

function showRoute() {
  const { page, parameters } = currentRoute();
  if (!page.classList.contains("on")) showPage(page);
  showChoices(page, parameters);
  const row = showSelection(page, parameters);
  const part = all("[data-part]", page).find((part) => part.dataset.part === parameters.get("part"));
  if (part) showStretch(part, parameters);
  if (history.state) {
    scrollTo(0, history.state.top);
    focusInPlace(exits.get(history.state.entry));
    return;
  }
  const section = part ?? around(row, "section");
  if (section) section.scrollIntoView({ block: part ? "start" : "nearest" });
  else scrollTo(0, 0);
  if (!around(document.activeElement, ".source, .inspector button")) {
    focusInPlace(part ?? row ?? first("h1", page));
  }
}

/** @param {HTMLElement | null | undefined} element */
function focusInPlace(element) {
  if (element && element.tabIndex < 0) element.tabIndex = -1;
  element?.focus({ preventScroll: true });
}

/** @param {HTMLElement} page */
function showPage(page) {
  all("article").forEach((other) => other.classList.toggle("on", other === page));
  for (const link of all("#pages a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${page.id}` ? "page" : null;
    const bar = link.ariaCurrent ? link.parentElement : null;
    bar?.scrollTo(link.offsetLeft - (bar.clientWidth - link.offsetWidth) / 2, 0);
  }
  const parts = all("[data-part]", page);
  const linkOf = (/** @type {HTMLElement} */ part) =>
    make("a", { href: linkTo(page, { part: part.dataset.part ?? "" }) });
  const links = parts.map(linkOf);
  links.forEach((link, at) => link.append(first("h2", parts[at])?.textContent ?? ""));
  first("#parts")?.replaceChildren(...links);

  if (page.dataset.prepared) return;
  page.dataset.prepared = "yes";
  // "See `pipes`" leads to the part of that name.
  for (const name of all("p > code, .sentence > code", page)) {
    const part = parts.find((part) => part.dataset.part === name.textContent?.split(" ")[0]);
    if (part) name.replaceWith(Object.assign(linkOf(part), { textContent: name.textContent }));
  }
  all(".rows", page).forEach(prepareTable);
  all(".axis", page).forEach(watchAxis);
  all(".scroll", page).forEach((pane) => reveal(first("[style^='--w:100%']", pane)));
}

/**
 * @param {HTMLElement} page
 * @param {URLSearchParams} parameters
 */
function showChoices(page, parameters) {
  for (const group of all("[data-choice]", page)) {
    const options = all(":scope > header [value]", group);
    const wanted = parameters.get(group.dataset.choice ?? "");
    const chosen = options.find((one) => one.getAttribute("value") === wanted) ?? options[0];
    const value = chosen.getAttribute("value") ?? "";
    if (group.dataset.chosen === value) continue;
    group.dataset.chosen = value;
    for (const option of options) {
      if (option instanceof HTMLOptionElement) option.selected = option === chosen;
      else option.ariaPressed = String(option === chosen);
    }
    for (const pane of all(":scope > .pane", group)) {
      pane.classList.toggle("on", pane.dataset.value === value);
    }
    redrawPlots(around(group, ".axis"));
  }
}

/** Marks the link of the part that has reached the upper third of the window. */
function markCurrentPart() {
  const tops = all("article.on [data-part]").map((part) => part.getBoundingClientRect().top);
  const current = tops.indexOf(Math.max(...tops.filter((top) => top < innerHeight / 3)));
  all("#parts a").forEach((link, at) => (link.ariaCurrent = at === current ? "location" : null));
}
