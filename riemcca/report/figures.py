"""Pictures as SVG."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO

from matplotlib import style
from matplotlib.figure import Figure

WIDTH = 4.6  # Inches: a column of the page, on a phone too.
# Text stays text, which a browser draws in any alphabet, and a second run writes the same bytes.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "riemcca", "font.size": 10.5}


@dataclass(frozen=True)
class Picture:
    """``draw`` takes ``ax=``. ``name`` is the stem of its file, and ``height`` is in inches."""

    name: str
    caption: str
    draw: Callable[..., object]
    height: float = 3.3

    def svg(self) -> bytes:
        with style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure, file = Figure((WIDTH, self.height), layout="compressed"), BytesIO()
            self.draw(ax=figure.add_subplot())
            figure.savefig(
                file, format="svg", dpi=200, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
            )
        return file.getvalue()
