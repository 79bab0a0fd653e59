"""The papers' figures for any crop: where a network looked, and how it straightened the text."""

from wildread.explain.explainer import Explainer, Explanation
from wildread.explain.figure import draw_figure

__all__ = ["Explainer", "Explanation", "draw_figure"]
