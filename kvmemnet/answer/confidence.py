"""Turns a network's own score into the chance that its answer is right.

Scores mean different things: a product of steps' chances, a path's weight, a share of all the readings. Chances can be
compared, and one threshold serves them all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kvmemnet.answer.guess import Guess

KNOTS = 0.0, 0.05, 0.15, 0.35, 0.6, 0.8, 0.93, 0.99, 1.0  # scores
TRUST = 5  # in a calibration before it is fitted, as a number of validation questions
# Validation sets seldom ask what memory does not say, so they flatter low scores.
MOST_GAIN = 7


class Checked(NamedTuple):
    """A guess at a validation question."""

    score: float
    right: float  # from 0 to 1


class Calibration(NamedTuple):
    """The chance at each of KNOTS, joined by straight lines. The default leaves scores as they are."""

    chances: tuple[float, ...] = KNOTS

    @classmethod
    def raising(cls, odds: float) -> "Calibration":
        """Multiplies the odds of every score."""
        return cls(tuple(odds * knot / (odds * knot + 1 - knot) for knot in KNOTS))

    def fitted(self, guesses: Sequence[Checked]) -> "Calibration":
        """Each knot moves by the mean error of the guesses that scored near it, so it stays where there are none."""
        scores, right = np.array(guesses, float).reshape(-1, 2).T
        knots, error = np.array(KNOTS), right - np.interp(scores, KNOTS, self.chances)
        nearness = np.stack([np.interp(scores, knots, one) for one in np.eye(len(knots))])  # knots, questions
        chances = self.chances + nearness @ error / (nearness.sum(1) + TRUST)
        chances = chances.clip(0, np.minimum(1, MOST_GAIN * knots))
        never_falling = np.minimum.accumulate(chances[::-1])[::-1]
        return Calibration(tuple(never_falling.tolist()))

    def chance(self, score: float) -> float:
        return float(np.interp(score, KNOTS, self.chances))

    def applied(self, guess: Guess) -> Guess:
        return guess._replace(confidence=self.chance(guess.confidence))
