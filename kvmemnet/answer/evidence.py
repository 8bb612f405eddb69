"""What an answer rests on: the facts that it cites, and the slots that each hop read."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from torch import Tensor

from kvmemnet.records import Fact, Read

Describe = Callable[[int], tuple[Fact, str, str]]  # a slot's fact, key and value


class Trace(NamedTuple):
    evidence: list[Fact]
    hops: list[list[Read]]
    is_chain: bool = False  # the evidence is a whole chain, and not just the slots that were read most


def traced(evidence: Iterable[Fact], hops: Iterable[Iterable[Read]]) -> Trace:
    """Cites each fact once, and lists each hop's slots with the heaviest first."""
    return Trace(list(dict.fromkeys(evidence)), [sorted(hop, key=lambda read: -read.weight) for hop in hops])


def attended(weights: Tensor, shown: Tensor, cited: Tensor, describe: Describe) -> Trace:
    """From the attention of each hop to each slot. `shown` picks among those weights, and `cited` among the slots.

    The evidence has the most read first.
    """
    most_read = weights.sum(1).argsort(descending=True, stable=True)
    evidence = (describe(slot)[0] for slot in most_read[cited[most_read]].tolist())
    hops = (
        [Read(*describe(slot)[1:], float(weight[slot])) for slot in kept.nonzero()[:, 0].tolist()]
        for weight, kept in zip(weights.T, shown.T)
    )
    return traced(evidence, hops)
