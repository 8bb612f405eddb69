"""The one loop by which everything learns."""

import math
from collections.abc import Callable, Iterator

from torch import Tensor

from kvmemnet.errors import InputError
from kvmemnet.training.muon import Optimiser

WARM_UP, COOL_DOWN = 30, 2  # the rates rise through one part of a run in so many, and fall to zero through the last


def descend(optimiser: Optimiser, learn: Callable[[int], float], first: int = 1) -> Iterator[tuple[int, float]]:
    """Takes the steps of the optimiser's settings, and yields each with its loss.

    `learn` is given a step's number. It returns the mean loss, and leaves the gradient with the optimiser.
    """
    steps = optimiser.settings.steps
    for step in range(first, steps + 1):
        if not math.isfinite(loss := learn(step)):
            raise InputError(f"training diverged at step {step}; lower `rate` and `matrix_rate`")
        done = step / (steps + 1)
        optimiser.update(min(WARM_UP * done, 1, COOL_DOWN * (1 - done)))
        yield step, loss


def learned(optimiser: Optimiser, loss: Tensor) -> float:
    """Hands the gradient of a loss to the optimiser."""
    loss.backward()
    optimiser.collect()
    return loss.item()
