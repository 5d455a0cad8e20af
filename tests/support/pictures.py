"""The text that a figure really draws."""

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def drawn_texts(figure):
    """Each with its box."""
    drawn, original = [], Text.draw
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: (drawn.append(text), original(text, renderer)))
        FigureCanvasAgg(figure)  # which becomes the figure's, and measures its text
        figure.draw_without_rendering()
    return [
        (text.get_text(), text.get_window_extent()) for text in set(drawn) if text.get_visible() and text.get_text()
    ]


def assert_inside(figure, boxes, name):
    assert boxes
    for words, box in boxes:
        assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1), f"{name}: {words!r} is cut off"
