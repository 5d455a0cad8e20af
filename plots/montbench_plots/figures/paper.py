"""One figure at its printed size, in the user's own style."""

import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.text import Text

from montbench.base.errors import MontbenchError, UsageError
from montbench.base.files import write_whole
from montbench_plots.figures.sheet import Drawing
from montbench_plots.figures.style import RC

LEAST_POINTS = 7
_FORMATS = ("pdf", "svg", "eps", "png")
_PAPER: dict[str, Any] = {"font.size": 8, "axes.titlesize": 8, "lines.linewidth": 1.1, "lines.markersize": 3.8}
# No style may change the width, or leave a font out of the file.
_FIXED: dict[str, Any] = {"savefig.bbox": None, "pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "path"}
_FIXED |= {"pdf.use14corefonts": False, "ps.useafm": False}


def _style_from(path: str | None) -> dict[Any, Any]:
    try:
        return dict(matplotlib.rc_params_from_file(Path(path), True, use_default_template=False)) if path else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"--style: cannot use {path}: {getattr(error, 'strerror', error)}") from None


def make_readable(figure: Figure) -> None:
    """Raises small text, and leaves out each label on the x axis that would touch the next."""
    figure.draw_without_rendering()
    for text in figure.findobj(Text):
        text.set_fontsize(max(float(text.get_fontsize()), LEAST_POINTS))
    figure.draw_without_rendering()
    for axes in figure.axes:
        edge = float("inf")
        for label in sorted(axes.get_xticklabels(), key=lambda label: -label.get_position()[0]):
            box = label.get_window_extent()
            label.set_visible(box.x1 + 3 < edge)
            edge = box.x0 if label.get_visible() else edge


def paper_style(style: str | None) -> dict[Any, Any]:
    return RC | _PAPER | _style_from(style) | _FIXED


def save_for_paper(drawing: Drawing, path: Path, style: str | None) -> str:
    """Returns the caption."""
    if (kind := path.suffix[1:].lower()) not in _FORMATS:
        raise UsageError(f"--out: {path} must end in one of .{', .'.join(_FORMATS)}")
    with matplotlib.rc_context(paper_style(style)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*constrained_layout not applied")
        try:
            sheet = drawing.draw()
            make_readable(sheet.figure)
            sheet.figure.savefig(image := io.BytesIO(), format=kind, dpi=600)
        except (RuntimeError, ValueError) as error:  # as when the style asks for a LaTeX that is not there
            raise MontbenchError(f"cannot draw {drawing.name}: {error}") from None
    write_whole(path, image.getvalue())
    return sheet.caption
