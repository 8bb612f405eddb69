"""What to tell someone whose training run has not gone well."""

from collections.abc import Iterator
from typing import NamedTuple

GOOD = 0.9  # accuracy that needs no comment
GAP = 0.1  # between training and validation accuracy, from which the model has learned by heart
RISE = 0.05  # of validation accuracy over the second half of a run, from which it was still learning
ENOUGH = 30  # validation questions


class Result(NamedTuple):
    steps: int
    training: float  # accuracy on a sample of the training questions
    validation: float | None
    halfway: float | None  # the validation accuracy then
    validated: int  # questions


def advice(result: Result) -> Iterator[str]:
    steps, training, validation, halfway, validated = result
    if validated < ENOUGH:
        yield (
            f"The data is too small to trust: with {validated} validation questions, neither the accuracy nor the"
            " model's confidence can be checked. Give 1,000 questions or more, or a validation file."
        )
    if validation is not None and validated >= ENOUGH and validation < min(GOOD, training - GAP):
        yield (
            f"The model has learned its questions by heart: it gets {training:.0%} of them right, and {validation:.0%}"
            " of the validation questions. Give it more questions, or more varied ones."
        )
    elif training >= GOOD:
        return
    elif validation is None or halfway is None or validated < ENOUGH or validation - halfway >= RISE:
        yield f"The model gets only {training:.0%} of its training questions right. Try --steps {3 * steps}."
    else:
        yield (
            f"Learning has stalled at {validation:.0%} of the validation questions. Check that each answer follows from"
            " its facts. Then add easier questions of the same kind, with one or two facts, or try --supporting,"
            f" --steps {3 * steps} or a larger --width."
        )
