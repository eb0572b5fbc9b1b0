"""Self-contained HTML pages. Everything put into a template is escaped."""

import base64
from typing import Any

import jinja2

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")


def percent(share: float, digits: int = 1) -> str:
    return f"{100 * share:.{digits}f}\N{NO-BREAK SPACE}%"


def data_uri(content: bytes, media_type: str = "image/png") -> str:
    """A picture as the `src` of an <img>, so that the page needs no other file."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


environment = jinja2.Environment(
    loader=jinja2.PackageLoader("grainsort.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.filters.update(percent=percent, data_uri=data_uri, thousands="{:,}".format)


def render(template: str, **values: Any) -> str:
    """Fill a template of templates/, which extends base.html with `title` and `body` blocks."""
    page = environment.get_template(template).render(values)
    return page.encode(errors="replace").decode()  # a file's name need not be valid Unicode
