"""Sums up marked answers: mean scores, misses, calibration and coverage."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from kvmemnet.evaluation.scores import Score
from kvmemnet.records import Bin, Coverage, Fact, Miss, Report

BINS = 10
THRESHOLDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)


class Outcome(NamedTuple):
    answered: bool
    score: Score | None = None  # of the answer as it was given; None without a label
    confidence: float | None = None  # None if nothing was found
    found_right: bool = False  # whether the guess was right, given or not
    miss: Miss | None = None
    dialogue: Fact | None = None  # the first line of the one that the question is a turn of


def report(name: str, outcomes: Sequence[Outcome], sets: Sequence[Report] = ()) -> Report:
    abstained = sum(not outcome.answered for outcome in outcomes) / max(1, len(outcomes))
    if not (scores := Counter(outcome.score for outcome in outcomes if outcome.score)):
        return Report(name, len(outcomes), abstained, sets=list(sets))
    means = np.average(list(scores), axis=0, weights=list(scores.values())).tolist()
    misses = Counter(outcome.miss for outcome in outcomes)
    found = [outcome for outcome in outcomes if outcome.confidence is not None]
    confidence = np.array([outcome.confidence for outcome in found])
    right = np.array([outcome.found_right for outcome in found])

    place = (confidence * BINS).clip(max=BINS - 1).astype(int)
    groups = [place == number for number in sorted(set(place.tolist()))]
    bins = [Bin(int(group.sum()), float(confidence[group].mean()), float(right[group].mean())) for group in groups]
    error = sum(b.questions * abs(b.accuracy - b.confidence) for b in bins) / len(found) if found else None
    coverage = [
        Coverage(least, int(kept.sum()) / scores.total(), float(right[kept].mean()))
        for least in THRESHOLDS
        if (kept := confidence >= least).any()
    ]
    return Report(
        name,
        len(outcomes),
        abstained,
        **dict(zip(Score._fields, means)),
        dialogues=_whole_dialogues(outcomes),
        calibration_error=error,
        misses={miss: misses[miss] for miss in get_args(Miss)},
        calibration=bins,
        coverage=coverage,
        sets=list(sets),
    )


def _whole_dialogues(outcomes: Sequence[Outcome]) -> float | None:
    turns = [(outcome.dialogue, outcome.score.accuracy) for outcome in outcomes if outcome.dialogue and outcome.score]
    every, flawed = {dialogue for dialogue, _ in turns}, {dialogue for dialogue, right in turns if not right}
    return 1 - len(flawed) / len(every) if every else None
