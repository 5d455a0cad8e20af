"""One figure at its printed size, in the user's own style."""

import io
import json
import logging.handlers
import os
import re
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from montbench.base.errors import MontbenchError, UsageError
from montbench_plots.figures.lettering import texts_of
from montbench_plots.figures.sheet import UNDATED, Drawing
from montbench_plots.figures.style import RC

_PAPER: dict[str, Any] = {"font.size": 8, "axes.titlesize": "medium", "lines.linewidth": 1.1, "lines.markersize": 3.8}
# No style may change the width, leave a font out of the file, or take a name for a formula.
_FIXED: dict[str, Any] = {"savefig.bbox": None, "pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "path"}
_FIXED |= {"pdf.use14corefonts": False, "ps.useafm": False, "text.parse_math": False, "svg.hashsalt": "montbench"}
_FIXED |= {"axes.formatter.use_mathtext": False, "axes.titlelocation": "center"}
_LEAST_PANEL_INCHES = 0.6


def _style_from(name: str) -> dict[Any, Any]:
    if not Path(name).exists() and name in matplotlib.style.library:
        return dict(matplotlib.style.library[name])
    # matplotlib only logs a line that it cannot use, and reads only plain UTF-8.
    log, complaints = logging.getLogger("matplotlib"), logging.handlers.BufferingHandler(1000)
    log.addHandler(complaints)
    try:
        data = Path(name).read_bytes()
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as plain:
            print(data.decode(json.detect_encoding(data)), file=plain, flush=True)
            style = dict(matplotlib.rc_params_from_file(plain.name, fail_on_error=False, use_default_template=False))
    except (OSError, ValueError) as error:
        raise UsageError(f"--style: cannot use {name}: {getattr(error, 'strerror', error)}") from None
    finally:
        log.removeHandler(complaints)
    for complaint in complaints.buffer:
        message = complaint.getMessage().strip().splitlines()[0]
        if "Duplicate key" not in message:
            raise UsageError(f"--style: {message.replace(plain.name, name)}")
    return style


def paper_style(styles: Sequence[str]) -> dict[Any, Any]:
    return RC | _PAPER | {key: value for name in styles for key, value in _style_from(name).items()} | _FIXED


def _refuse_if_cramped(figure: Figure) -> None:
    figure.draw_without_rendering()  # which places the legend's words
    page = figure.bbox.padded(0.5)
    boxes = {text.get_text(): text.get_window_extent() for text in texts_of(figure)}
    cut = [repr(words) for words, box in boxes.items() if not (page.contains(*box.p0) and page.contains(*box.p1))]
    if cut or min(axes.bbox.width for axes in figure.axes) < _LEAST_PANEL_INCHES * figure.dpi:
        raise UsageError(
            f"{cut[0] if cut else 'the text'} does not fit in a width of {figure.get_figwidth():.3g} in. "
            "Raise --width, or lower the style's font sizes"
        )


def draw_for_paper(drawing: Drawing, kind: str, styles: Sequence[str]) -> tuple[bytes, str]:
    """Returns the contents of a file of that kind, such as pdf, and the caption."""
    os.environ.setdefault("SOURCE_DATE_EPOCH", "0")  # EPS has no other way to leave the date out
    with matplotlib.style.context(paper_style(styles), after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(constrained_layout not applied|cmr10 font should)")
        warnings.filterwarnings("error", "Glyph .* missing")
        try:
            sheet = drawing.draw()
            _refuse_if_cramped(sheet.figure)
            image = io.BytesIO()
            sheet.figure.savefig(image, format=kind, dpi=600, metadata=UNDATED.get(kind))
        except UserWarning as missing:
            code = re.search(r"\d+", str(missing))
            raise UsageError(
                f"the font lacks {chr(int(code[0])) if code else 'a sign'}. Name one that has it, by --style"
            ) from None
        except (RuntimeError, ValueError) as error:  # as when the style asks for a LaTeX that is not there
            raise MontbenchError(f"cannot draw {drawing.name}: {error}") from None
    return image.getvalue(), sheet.caption
