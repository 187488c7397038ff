"""Finding room for names and badges in a scatter plot, whose true width is known only in the browser."""

from dataclasses import dataclass

import polars as pl

from screeline.report.words import cells

WIDTH, HEIGHT = 400, 430  # nothing collides in a plot of at least this many pixels
LINE = 14


@dataclass(frozen=True)
class Span:
    """What one axis covers."""

    low: float
    length: float

    @classmethod
    def of(cls, scores: pl.Series) -> "Span":
        """The scores, a margin, and room for arrows on both sides of zero."""
        values = scores.to_numpy()
        length = float(max(values.max(), 0) - min(values.min(), 0)) or 1.0
        low, high = float(min(values.min(), -0.25 * length)), float(max(values.max(), 0.25 * length))
        return cls(low - 0.05 * length, high - low + 0.1 * length)

    def room(self, direction: float) -> float:
        """The multiple of a vector from zero that reaches the edge."""
        return (self.low + self.length if direction > 0 else self.low) / direction


class Canvas:
    """A plot, and the boxes in it that are taken."""

    def __init__(self, across: Span, up: Span) -> None:
        self._across, self._up = across, up
        self._taken: list[tuple[float, float, float]] = []

    def place(self, x: float, y: float, width: float, offsets: list[tuple[float, float]]) -> tuple[float, float] | None:
        """The centre of a box at the first of some offsets from a point, in pixels, that is free. It is then taken."""
        across, up, half = self._across, self._up, width / 2
        left, bottom = (x - across.low) / across.length * WIDTH, (y - up.low) / up.length * HEIGHT
        for right, above in offsets:
            middle, level = min(max(left + right, half), WIDTH - half), bottom + above
            if 0 < level < HEIGHT and all(
                abs(level - other_level) >= LINE - 1 or abs(middle - other_middle) >= half + other_half
                for other_middle, other_half, other_level in self._taken
            ):
                self._taken.append((middle, half, level))
                return across.low + middle / WIDTH * across.length, up.low + level / HEIGHT * up.length
        return None


def text_width(text: str) -> float:
    """About how many pixels a name takes."""
    return 6.4 * cells(text) + 2
