// Pages, tabs, the cursor over the plots, and the links between instructions and source. Without it, all is shown.
const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const choose = (items, index) => items.forEach((item, at) => item.classList.toggle("on", at === index));

function showPage() {
  const pages = all("article");
  const index = Math.max(0, pages.findIndex((page) => "#" + page.id === location.hash));
  choose(pages, index);
  choose(all("#top a"), index);
  scrollTo(0, 0);
  all(".scroll", pages[index]).forEach((pane) => centre(pane.querySelector("[style^='--w:100%']")));
}

function centre(line) {
  const pane = line?.closest(".scroll");
  const top = (element) => element.getBoundingClientRect().top;
  if (pane) pane.scrollTop += top(line) - top(pane) - pane.clientHeight / 2;
}

function mark(line) {
  const listing = line.closest(".listing");
  all(".on", listing).forEach((other) => other.classList.remove("on", "chosen"));
  const same = line.dataset.line ? all(`[data-line="${line.dataset.line}"]`, listing) : [line];
  same.forEach((other) => other.classList.add("on"));
  line.classList.add("chosen");
  centre(same.find((other) => other.parentNode !== line.parentNode));
}

addEventListener("click", (event) => {
  const clicked = event.target.closest(".tabs button, a[data-code], tr[data-line], #theme");
  if (!clicked) return;
  event.preventDefault();
  if (clicked.id === "theme") {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.style.colorScheme = (root.style.colorScheme || preferred) === "dark" ? "light" : "dark";
  } else if (clicked.matches("button")) {
    const buttons = [...clicked.parentNode.children];
    choose(buttons, buttons.indexOf(clicked));
    choose(all(":scope > .pane", clicked.closest(".tabs")), buttons.indexOf(clicked));
  } else if (clicked.matches("a")) {
    const line = clicked.closest("article").querySelector(`tr[data-code="${clicked.dataset.code}"]`);
    if (!line) return;
    line.closest("section").scrollIntoView();
    mark(line);
    centre(line);
  } else {
    mark(clicked);
  }
});

// One cursor runs through every plot that has the same axis.
for (const plot of all(".plot")) {
  const cursor = plot.appendChild(Object.assign(document.createElement("div"), { className: "cursor" }));
  const [from, to] = plot.dataset.axis.split(" ").map(Number);
  const place = (fraction) => {
    for (const other of all(`[data-axis="${plot.dataset.axis}"] .cursor`, plot.closest("section"))) {
      other.style.setProperty("--x", 100 * fraction + "%");
      other.classList.toggle("on", fraction !== null);
    }
    cursor.dataset.cycle = Math.round(from + fraction * (to - from)).toLocaleString("en");
  };
  cursor.onpointermove = (event) => place(event.offsetX / cursor.clientWidth);
  cursor.onpointerleave = () => place(null);
}

root.classList.add("scripted");
addEventListener("hashchange", showPage);
showPage();
