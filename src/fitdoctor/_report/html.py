"""What every report shares: one file that works offline, from templates that escape all text."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fitdoctor._core import formatting
from fitdoctor._core.metrics import metric_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FRAME = Markup(
    '<iframe srcdoc="{}" title="{}" sandbox="allow-scripts allow-downloads" '
    'style="width:100%;height:48rem;border:1px solid #8886;resize:vertical"></iframe>'
)

SCRIPTS = {"copying": "_report/templates/copying.js", "tagging": "errors/templates/tagging.js"}


@dataclass(frozen=True)
class Plot:
    title: str
    svg: Markup
    caption: str = ""


def plot(title: str, draw: Callable[["Axes"], object], caption: str = "") -> Plot:
    from fitdoctor._report.plots import as_svg  # matplotlib is slow to import, and only reports need it

    return Plot(title, Markup(as_svg(draw, title)), caption)


def render(template: str, **context: object) -> str:
    """`template` is a path within the package."""
    return _templates().get_template(template).render(**context)


def framed(page: str, title: str) -> str:
    """For a notebook. The frame keeps the report's styles and script off the page around it."""
    return str(FRAME.format(page, title))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fitdoctor", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    scripts = {name: Markup((files("fitdoctor") / path).read_text(encoding="utf-8")) for name, path in SCRIPTS.items()}
    # The page's policy lets only these scripts run, and so no text of the user's ever can.
    hashes = [f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}" for script in scripts.values()]
    environment.globals.update(figures=formatting, metric_label=metric_label, scripts=scripts, script_hashes=hashes)
    return environment
