"""The processes that share each batch. The first leads: it holds the weights, and hands the others their jobs.

A small network gains little from torch's threads, as its operations are too short to divide. So the cores of one
machine each take a part of the batch in a forked process, and so do the processes of torchrun.
"""

import mmap
import os
import signal
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

import numpy as np
import torch

from kvmemnet import distributed
from kvmemnet.errors import InputError
from kvmemnet.model import Model
from kvmemnet.records import Fact, Progress, Question
from kvmemnet.scoring import score
from kvmemnet.training.muon import Optimiser

LEAST_PART = 32  # questions of a batch that are worth a process
MOST_WEIGHTS = 2_000_000  # a larger network is better off with threads


class Worker:
    """The jobs that any process can do."""

    def __init__(
        self, model: Model, training: Sequence[Question], validation: Sequence[Question], memory: Sequence[Fact]
    ) -> None:
        slots = model.slots(memory)
        self.model, self.validation = model.placed(model.settings.batch).train(), validation
        self.optimiser = Optimiser(model, model.settings)
        self.examples, self.held_out = slots(training), slots(validation) if validation else None

    def learn(self, rows: np.ndarray, seed: int) -> np.ndarray:
        """The loss of each question. Their part of the batch's gradient is left with the optimiser."""
        loss = torch.zeros(0)
        if len(rows):
            torch.manual_seed(seed)
            loss = self.model.loss(self.examples.batch(rows, np.random.default_rng(seed)))
            (loss.sum() / self.model.settings.batch).backward()
        self.optimiser.collect()
        return loss.numpy(force=True)

    def check(self, rows: np.ndarray) -> float:
        """How many of these validation questions are answered right."""
        guesses = self.model.guesses(self.held_out, rows) if self.held_out else ()
        scores = [score(self.validation[row], guess.answers) for row, guess in zip(rows, guesses)]
        self.model.train()
        return sum(found.accuracy for found in scores if found)


class Team:
    """A team of one."""

    size = 1

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    def run(self, task: str, jobs: Sequence[tuple]) -> list[Any]:
        """Each member calls this method of its worker, with the leader's weights. The leader gets all the gradient."""
        return [getattr(self.worker, task)(*job) for job in jobs]

    def finish(self, last: Progress) -> Progress:
        return last

    def close(self) -> None:
        pass


class Forks(Team):
    """Weights and gradients lie in shared memory. A member leaves when its pipe closes, however the leader ends."""

    def __init__(self, worker: Worker, size: int) -> None:
        self.worker, self.size, self.members = worker, size, dict[int, Connection]()
        weights = worker.optimiser.weights
        shared = torch.frombuffer(mmap.mmap(-1, size * weights.nbytes), dtype=weights.dtype).view(size, -1)
        worker.optimiser.move_to(shared[0])
        self.gradients = shared[1:]
        torch.set_num_threads(1)  # which also keeps a fork clear of OpenMP's threads, which it lacks
        for gradient in self.gradients:
            ours, theirs = Pipe()
            if not (pid := os.fork()):
                worker.optimiser.gradient = gradient
                self.serve(theirs, [ours, *self.members.values()])
            theirs.close()
            self.members[pid] = ours

    def serve(self, leader: Connection, others: list[Connection]) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            for pipe in others:
                pipe.close()
            while job := leader.recv():
                try:
                    (result,) = super().run(*job)
                except Exception as error:
                    result = error
                leader.send(result)
        finally:
            os._exit(0)

    def run(self, task: str, jobs: Sequence[tuple]) -> list[Any]:
        try:
            for pipe, job in zip(self.members.values(), jobs[1:]):
                pipe.send((task, [job]))
            results = super().run(task, jobs[:1]) + [pipe.recv() for pipe in self.members.values()]
        except (EOFError, ConnectionError) as error:
            raise InputError(
                "a training process was killed, perhaps for lack of memory; go on with --resume"
            ) from error
        for result, gradient in zip(results[1:], self.gradients):
            if isinstance(result, Exception):
                raise result
            self.worker.optimiser.gradient += gradient
        return results

    def close(self) -> None:
        for pid, pipe in self.members.items():
            pipe.close()
            os.kill(pid, signal.SIGKILL)  # it may be in the middle of a job
            os.waitpid(pid, 0)


class Ranks(Team):
    """The processes of torchrun. Only the leader needs the model's folder."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.size = worker, distributed.size()

    def run(self, task: str, jobs: Sequence[tuple]) -> list[Any]:
        return self.take_part(*self.order((task, jobs)))

    def finish(self, last: Progress) -> Progress:
        return self.order(last)

    def follow(self) -> Progress:
        while not isinstance(order := self.order(None), Progress):
            self.take_part(*order)
        return order

    def order(self, leaders: object) -> Any:
        return distributed.by_first(lambda: leaders)

    def take_part(self, task: str, jobs: Sequence[tuple]) -> list[Any]:
        optimiser = self.worker.optimiser
        distributed.group().broadcast(weights := optimiser.weights.cpu(), 0)
        optimiser.weights.copy_(weights)
        results = distributed.shared(lambda job: getattr(self.worker, task)(*job), jobs)
        distributed.group().reduce(gradient := optimiser.gradient.cpu(), 0)
        optimiser.gradient.copy_(gradient)
        return results


def team_for(worker: Worker) -> Team:
    if distributed.size() > 1:
        return Ranks(worker)
    size, weights = min(torch.get_num_threads(), worker.model.settings.batch // LEAST_PART), worker.optimiser.weights
    # Forking is unsafe on macOS, and wherever autograd has started threads for a GPU.
    safe = sys.platform == "linux" and not torch.cuda.device_count()
    return Forks(worker, size) if size > 1 and safe and len(weights) < MOST_WEIGHTS else Team(worker)
