"""Work divided among processes: those of torchrun, or else a fork for each core.

Forks stand in for threads, as a small network's operations are too short for threads to divide.
"""

import atexit
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, TypeVar

from kvmemnet.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def mapped(function: Callable[[Item], Result], items: Sequence[Item], forks: int) -> Iterator[Result]:
    """`map(function, items)`, divided among the processes of torchrun or else among so many forks."""
    if size() > 1 or forks < 2:
        for first in range(0, len(items), size()):
            yield from shared(function, items[first : first + size()])
        return

    def own_share(member: int, _: None) -> list[Result]:
        return [function(item) for item in items[member::forks]]

    with closing(Forks(own_share, forks, "set OMP_NUM_THREADS=1")) as members:
        shares = members.run([None] * forks)
    yield from _in_order(shares)


def _in_order(shares: Sequence[Sequence[Result]]) -> list[Result]:
    """Undoes the dealing of items, one to each process in turn."""
    return [shares[number % len(shares)][number // len(shares)] for number in range(sum(map(len, shares)))]


def size() -> int:
    """The number of torchrun's processes. Without torchrun it is 1, and torch.distributed is never imported."""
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
    return _in_order(_unless_failed(parts))


def by_first(function: Callable[[], Result]) -> Result:
    """Runs in the first process alone, and gives every process the result."""
    return shared(lambda _: function(), [None])[0]


def cores() -> int:
    """Forking is unsafe on macOS, and wherever torch has started threads for a GPU."""
    import torch

    return torch.get_num_threads() if sys.platform == "linux" and not torch.cuda.device_count() else 1


class Forks:
    """Copies of this process, which is member 0. Each other leaves when its pipe closes, however the first ends."""

    def __init__(self, work: Callable[[int, Any], Any], size: int, remedy: str) -> None:
        """`work` takes a member's number and its job. `remedy` is for a user whose process was killed."""
        import torch

        self.work, self.remedy, self.threads = work, remedy, torch.get_num_threads()
        self.members: dict[int, Connection] = {}
        torch.set_num_threads(1)  # which also keeps a fork clear of OpenMP's threads, which it lacks
        for member in range(1, size):
            ours, theirs = Pipe()
            if not (pid := os.fork()):
                self.serve(member, theirs, [ours, *self.members.values()])
            theirs.close()
            self.members[pid] = ours

    def serve(self, member: int, leader: Connection, others: list[Connection]) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            for pipe in others:
                pipe.close()
            while True:
                job = leader.recv()
                try:
                    result = self.work(member, job)
                except Exception as error:
                    result = error
                leader.send(result)
        finally:
            os._exit(0)

    def run(self, jobs: Sequence[Any]) -> list[Any]:
        """One job for each member."""
        try:
            for pipe, job in zip(self.members.values(), jobs[1:]):
                pipe.send(job)
            results = [self.work(0, jobs[0]), *(pipe.recv() for pipe in self.members.values())]
        except (EOFError, ConnectionError) as error:
            raise InputError(f"a process was killed, perhaps for lack of memory; {self.remedy}") from error
        return _unless_failed(results)

    def close(self) -> None:
        import torch

        for pid, pipe in self.members.items():
            pipe.close()
            os.kill(pid, signal.SIGKILL)  # it may be in the middle of a job
            os.waitpid(pid, 0)
        torch.set_num_threads(self.threads)


def _unless_failed(results: list[Any]) -> list[Any]:
    """A process that fails hands back its error in place of a result."""
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results
