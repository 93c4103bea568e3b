"""The HTML report, for a notebook or a file."""

import html

from wavelake._arguments import Location, expanded


class Report:
    """One HTML page that loads nothing else. A notebook shows it, and `html` holds its text."""

    def __init__(self, page: str) -> None:
        self.html = page

    def save(self, path: Location) -> None:
        """Writes the page to a file, which is created or replaced."""
        with open(expanded(path), "wb") as file:
            file.write(self.html.encode())

    def __repr__(self) -> str:
        return f"<wavelake.Report of {len(self.html):,} characters>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and script apart. Its links would lead into the notebook's own address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 800px; border: 0"
        return f'<iframe title="wavelake report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
