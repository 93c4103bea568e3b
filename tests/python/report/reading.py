"""Finds things on a report's page, and points at its plots."""

import re

from playwright.sync_api import expect

# A busy machine is slow to draw.
expect.set_options(timeout=60_000)

# As MARGIN of plot.js.
LEFT, TOP, RIGHT, BOTTOM = 88, 6, 2, 20


def part(page, name):
    return page.locator(f"article.on [data-part='{name}']")


def plot(page, title):
    found = page.locator(f".plot[aria-label='{title}']:visible").first
    found.locator("canvas").wait_for()
    return found


def cells(row):
    return [text.strip() for text in row.locator("td").all_text_contents()]


def chosen(page):
    """The address, hits, cycles per hit, share and text of the chosen instruction."""
    return cells(page.locator("article.on .isa tr.chosen"))


def numbers(text):
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def view(plot):
    """The cycles that a plot shows, as the text above it says."""
    plot.evaluate("() => new Promise(requestAnimationFrame)")
    return numbers(plot.evaluate("plot => plot.closest('.axis').querySelector('output').textContent"))[:2]


def point(plot, across, down=0.5):
    """Moves the pointer to shares of a plot's width and height, and returns what the tooltip says."""
    box = plot.bounding_box()
    x = LEFT + across * (box["width"] - LEFT - RIGHT)
    plot.hover(position={"x": x, "y": TOP + down * (box["height"] - TOP - BOTTOM)})
    return plot.locator(".tooltip").inner_text()


def is_seen(element):
    """Whether an element's left end is in the window, with nothing over it."""
    return element.evaluate(
        """element => {
            const { left, top, height } = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(left + 4, top + Math.min(height / 2, 8)));
        }"""
    )


def open_every_page(page):
    """Each must have a heading and drawn plots, and fit the window's width."""
    for link in page.locator("#pages a").all():
        link.click()
        assert is_seen(page.locator("article.on h1"))
        expect(page.locator(".plot:visible:not(:has(canvas))")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.get_by_text("for lack of room").count() == 0
