"""The geometry of a chart. Places run from 0 to 1 along each axis."""

from collections.abc import Sequence
from math import ceil, floor, log10
from typing import NamedTuple


class Axis(NamedTuple):
    ticks: dict[float, str]  # from the lowest value to the highest, with their labels
    logarithmic: bool = False

    def place(self, value: float) -> float:
        low, high, here = (log10(v) if self.logarithmic else v for v in (min(self.ticks), max(self.ticks), value))
        return (here - low) / (high - low)


class Chart(NamedTuple):
    x: Axis
    y: Axis
    points: Sequence[tuple[float, float]]


def shares(values: Sequence[float] = (0,)) -> Axis:
    """Up to 100%, from a round share below these values."""
    step = next(step for step in (1, 2, 5, 10, 25) if 100 - 4 * step <= 100 * min(values, default=0))
    return Axis({share / 100: f"{share}%" for share in range(100 - 4 * step, 101, step)})


def counts(highest: int) -> Axis:
    """From 0, in at most five round steps."""
    unit = 10 ** max(0, len(str(highest)) - 2)
    step = next(unit * times for times in (1, 2, 5, 10, 20) if 5 * unit * times >= highest)
    return Axis({tick: f"{tick:,}" for tick in range(0, max(highest, 1) + step, step)})


def powers(values: Sequence[float]) -> Axis:
    """The powers of ten that enclose these positive values."""
    low = floor(log10(min(values, default=1)))
    high = max(low + 1, ceil(log10(max(values, default=1))))
    step = ceil((high - low) / 6)
    return Axis({10.0**power: f"{10.0**power:g}" for power in range(low, high + step, step)}, logarithmic=True)
