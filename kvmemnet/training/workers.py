"""The processes that share each batch. The first leads: it holds the weights, and hands the others their jobs."""

import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from kvmemnet.answer.confidence import Checked
from kvmemnet.evaluation.scores import credit
from kvmemnet.networks.model import Model
from kvmemnet.records import Fact, Progress, Question
from kvmemnet.system import processes
from kvmemnet.training.muon import Optimiser

LEAST_PART = 32  # questions of a batch that are worth a process
MOST_WEIGHTS = 2_000_000  # a larger network is better off with threads


class Worker:
    """The jobs that any process can do."""

    def __init__(
        self, model: Model, training: Sequence[Question], validation: Sequence[Question], memory: Sequence[Fact]
    ) -> None:
        slots = model.slots(memory)
        self.model, self.training, self.validation = model.placed(model.settings.batch).train(), training, validation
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

    def check(self, rows: np.ndarray, held_out: bool = True) -> list[Checked]:
        """How each of these validation questions, or else training questions, is answered."""
        examples, questions = (self.held_out, self.validation) if held_out else (self.examples, self.training)
        guesses = self.model.guesses(examples, rows) if examples else ()
        partly = self.model.kind == "document"  # text seldom states just the members that a large set's labels list
        checked = [Checked(g.confidence, credit(questions[row], g.answers, partly)) for row, g in zip(rows, guesses)]
        self.model.train()
        return checked


class Workers:
    """The processes of a run. This plainest kind has only the leader."""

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


class ForkedWorkers(Workers):
    """Forked processes, whose weights and gradients lie in shared memory."""

    def __init__(self, worker: Worker, size: int) -> None:
        self.worker, self.size, weights = worker, size, worker.optimiser.weights
        shared = torch.frombuffer(mmap.mmap(-1, size * weights.nbytes), dtype=weights.dtype).view(size, -1)
        worker.optimiser.move_to(shared[0])
        self.gradients = [worker.optimiser.gradient, *shared[1:]]
        self.forks = processes.Forks(self.work, size, "go on with --resume")

    def work(self, member: int, order: tuple[str, tuple]) -> Any:
        self.worker.optimiser.gradient = self.gradients[member]
        return getattr(self.worker, order[0])(*order[1])

    def run(self, task: str, jobs: Sequence[tuple]) -> list[Any]:
        results = self.forks.run([(task, job) for job in jobs])
        for gradient in self.gradients[1:]:
            self.worker.optimiser.gradient += gradient
        return results

    def close(self) -> None:
        self.forks.close()


class TorchrunWorkers(Workers):
    """The processes of torchrun. Only the leader needs the model's folder."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.size = worker, processes.size()

    def run(self, task: str, jobs: Sequence[tuple]) -> list[Any]:
        return self.take_part(*self.order((task, jobs)))

    def finish(self, last: Progress) -> Progress:
        return self.order(last)

    def follow(self) -> Progress:
        """What every process but the leader does, until the run ends."""
        while not isinstance(order := self.order(None), Progress):
            self.take_part(*order)
        return order

    def order(self, from_leader: object) -> Any:
        """Every process gets what the leader passes."""
        return processes.by_first(lambda: from_leader)

    def take_part(self, task: str, jobs: Sequence[tuple]) -> list[Any]:
        optimiser = self.worker.optimiser
        processes.group().broadcast(weights := optimiser.weights.cpu(), 0)
        optimiser.weights.copy_(weights)
        results = processes.shared(lambda job: getattr(self.worker, task)(*job), jobs)
        processes.group().reduce(gradient := optimiser.gradient.cpu(), 0)
        optimiser.gradient.copy_(gradient)
        return results


def workers_for(worker: Worker) -> Workers:
    if processes.size() > 1:
        return TorchrunWorkers(worker)
    size = min(processes.cores(), worker.model.settings.batch // LEAST_PART)
    return ForkedWorkers(worker, size) if size > 1 and len(worker.optimiser.weights) < MOST_WEIGHTS else Workers(worker)
