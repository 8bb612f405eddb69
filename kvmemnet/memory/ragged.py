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

    @classmethod
    def runs(cls, first: np.ndarray, sizes: np.ndarray) -> "Ragged":
        """Rows of consecutive numbers."""
        starts = np.append(0, sizes.cumsum())
        return cls(np.arange(starts[-1]) + np.repeat(first - starts[:-1], sizes), starts)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes)

    def take(self, rows: np.ndarray) -> "Ragged":
        first = self.starts[rows]
        places, starts = self.runs(first, self.starts[rows + 1] - first)
        return Ragged(self.values[places], starts)

    def sample(self, rows: np.ndarray, most: int, rng: np.random.Generator) -> "Ragged":
        """As `take`, but at most so many values of each row, evenly spaced from a random start."""
        first = self.starts[rows]
        sizes = self.starts[rows + 1] - first
        kept = np.minimum(sizes, most)
        ranks = self.runs(np.zeros_like(first), kept)  # 0, 1, 2... in each row
        owner, offset = ranks.owners, rng.integers(sizes.clip(1))
        places = (ranks.values * sizes[owner] + offset[owner]) // kept[owner]
        return Ragged(self.values[first[owner] + places], ranks.starts)


class Numbering(dict):
    """Gives each new key the next number."""

    def __missing__(self, key: object) -> int:
        self[key] = number = len(self)
        return number
