"""Several processes under torchrun. Without it there is one, and torch.distributed is never imported."""

import atexit
import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from kvmemnet.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def size() -> int:
    return int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if size() > 1 else 0


def is_first() -> bool:
    """Only the first process writes and prints."""
    return rank() == 0


@cache
def group() -> Any:
    """torch.distributed, once this process has joined the others."""
    import torch.distributed as dist

    store, *_ = next(dist.rendezvous("env://"))
    # torchrun's store outlives a restart, and still holds the addresses of the dead workers.
    store = dist.PrefixStore(os.environ["TORCHELASTIC_RESTART_COUNT"], store)
    dist.init_process_group("gloo", store=store, rank=rank(), world_size=size())
    atexit.register(dist.destroy_process_group)
    return dist


def shared(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]`, with the items dealt among the processes.

    Every process must make the same call. Each gets all the results, or the error that bad input gave any of them.
    """
    if size() == 1:
        return [function(item) for item in items]
    parts: list[Any] = [None] * size()
    try:
        mine: object = [function(item) for item in items[rank() :: size()]]
    except (InputError, OSError) as error:
        mine = error
    group().all_gather_object(parts, mine)
    for part in parts:
        if isinstance(part, Exception):
            raise part
    return [parts[number % size()][number // size()] for number in range(len(items))]


def by_first(function: Callable[[], Result]) -> Result:
    """Runs in the first process alone, and gives every process the result."""
    return shared(lambda _: function(), [None])[0]
