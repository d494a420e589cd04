"""Filling in a page's template."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .figures import Picture
from .tables import comparison_table, correlation_table


def write_report(
    folder: Path, command: str, summary: Mapping[str, Any], pictures: Mapping[str, Sequence[Picture]]
) -> None:
    """Write ``report.html`` from the template of ``command``, and each picture to ``figures/`` too."""
    (folder / "figures").mkdir(exist_ok=True)
    figures = {section: [_saved(picture, folder) for picture in some] for section, some in pictures.items()}
    templates = Environment(
        loader=PackageLoader("riemcca", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"correlation_table": correlation_table, "comparison_table": comparison_table}
    page = templates.get_template(f"{command}.html").render(run=summary, figures=figures)
    (folder / "report.html").write_text(page, encoding="utf-8", errors="backslashreplace")


def _saved(picture: Picture, folder: Path) -> dict[str, str]:
    svg = picture.svg()
    (folder / "figures" / f"{picture.name}.svg").write_bytes(svg)
    return {"name": picture.name, "caption": picture.caption, "data": b64encode(svg).decode()}
