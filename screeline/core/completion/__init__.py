"""Filling gaps, and measuring how well each method does it."""

from screeline.core.completion.fill import Completion, complete
from screeline.core.completion.grid.trials import error_grid

__all__ = ["Completion", "complete", "error_grid"]
