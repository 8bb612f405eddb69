"""Copies of this process, one for each core. A small network's operations are too short for threads to divide."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

import torch

from kvmemnet.errors import InputError


def cores() -> int:
    """Forking is unsafe on macOS, and wherever torch has started threads for a GPU."""
    return torch.get_num_threads() if sys.platform == "linux" and not torch.cuda.device_count() else 1


class Forks:
    """This process is member 0. Each other leaves when its pipe closes, however the first ends."""

    def __init__(self, work: Callable[[int, Any], Any], size: int, remedy: str) -> None:
        """`work` takes a member's number and its job. `remedy` is for a user whose process was killed."""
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
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def close(self) -> None:
        for pid, pipe in self.members.items():
            pipe.close()
            os.kill(pid, signal.SIGKILL)  # it may be in the middle of a job
            os.waitpid(pid, 0)
        torch.set_num_threads(self.threads)
