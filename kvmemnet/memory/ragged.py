"""Rows of unequal length in one flat array, so that nothing is padded."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np


class Ragged(NamedTuple):
    values: np.ndarray
    starts: np.ndarray  # one more than there are rows

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        return cls(np.fromiter(chain.from_iterable(rows), np.int64), np.cumsum([0, *map(len, rows)]))

    @classmethod
    def inverted(cls, keys: np.ndarray, size: int) -> "Ragged":
        """Row k lists the positions at which keys holds k."""
        return cls(np.argsort(keys, kind="stable"), np.append(0, np.bincount(keys, minlength=size).cumsum()))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes)

    def row(self, number: int) -> np.ndarray:
        return self.values[self.starts[number] : self.starts[number + 1]]

    def take(self, rows: np.ndarray) -> "Ragged":
        first = self.starts[rows]
        sizes = self.starts[rows + 1] - first
        starts = np.append(0, sizes.cumsum())
        return Ragged(self.values[np.arange(starts[-1]) + np.repeat(first - starts[:-1], sizes)], starts)


class Numbering(dict):
    """Gives each new key the next number."""

    def __missing__(self, key: object) -> int:
        self[key] = number = len(self)
        return number
