"""The training loop that every network shares, and its checkpoints."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from zlib import crc32

import numpy as np
import torch

from kvmemnet.errors import InputError
from kvmemnet.model import Model
from kvmemnet.records import Fact, Progress, Question
from kvmemnet.scoring import score
from kvmemnet.training.muon import Optimiser
from kvmemnet.weights import DAMAGE, WEIGHTS, load_tensors, save_tensors

CHECKPOINT = "checkpoint.safetensors"
CHECKS = 8  # validations in a run
SAVE_SECONDS = 10
EASY = 0.08  # a file is drawn in proportion to its recent error plus this


class Run:
    """Trains a model in its folder. The folder always holds the best weights so far, and the last checkpoint."""

    def __init__(
        self,
        model: Model,
        folder: Path,
        files: Sequence[Sequence[Question]],
        validation: Sequence[Question],
        memory: Sequence[Fact],
    ) -> None:
        self.model, self.folder, self.validation = model, folder, validation
        slots = model.slots(memory)
        self.examples = slots([question for file in files for question in file])
        self.held_out = slots(validation) if validation else None
        self.sizes = np.array([len(file) for file in files])
        self.optimiser = Optimiser(model, model.settings)
        self.state = {
            "step": torch.tensor(0),
            "best": torch.tensor(0.0),  # validation accuracy: the highest seen, and that of the weights kept
            "kept": torch.tensor(0.0),
            "error": torch.ones(len(files), dtype=torch.double),
            "data": torch.tensor(crc32(repr([(q.text, q.answers) for file in files for q in file]).encode())),
        }

    def tensors(self) -> dict[str, torch.Tensor]:
        groups = {"model": self.model.state_dict(), "optimiser": self.optimiser.state, "run": self.state}
        return {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}

    def restore(self) -> None:
        try:
            saved = load_tensors(self.folder / CHECKPOINT)
        except DAMAGE as error:
            raise InputError(f"the checkpoint is damaged ({error}); train again", self.folder) from error
        if saved["run/data"] != self.state["data"]:
            raise InputError("the checkpoint was trained on other data; resume with the same DATA", self.folder)
        for name, tensor in self.tensors().items():
            tensor.copy_(saved[name])

    def train(self, report: Callable[[Progress], None]) -> Progress:
        steps, saved_at = self.model.settings.steps, -np.inf
        progress = Progress(int(self.state["step"]), steps, 0.0, None)
        for step in range(progress.step + 1, steps + 1):
            loss = self.step(step)
            progress = progress._replace(step=step, loss=0.95 * (progress.loss or loss) + 0.05 * loss)
            due = step * CHECKS // steps > (step - 1) * CHECKS // steps
            if due:
                progress = progress._replace(accuracy=self.validate())
            if due or time.monotonic() - saved_at > SAVE_SECONDS:
                save_tensors(self.tensors(), self.folder / CHECKPOINT)
                saved_at = time.monotonic()
            report(progress)
        return progress._replace(accuracy=float(self.state["kept"]) if self.validation else None)

    def step(self, step: int) -> float:
        settings, error = self.model.settings, self.state["error"].numpy()
        rng = np.random.default_rng([settings.seed, step])  # so a resumed run draws what it would have drawn
        torch.manual_seed(int(rng.integers(2**63)))
        chance = (error + EASY) * np.sqrt(self.sizes)  # a small file is neither drowned nor learned by heart
        files = rng.choice(len(error), settings.batch, p=chance / chance.sum())
        rows = self.sizes.cumsum()[files] - 1 - rng.integers(self.sizes[files])
        self.model.train().zero_grad()
        loss = self.model.loss(self.examples.batch(rows, rng))
        loss.mean().backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        done = step / (settings.steps + 1)
        self.optimiser.step(min(30 * done, 1, 2 * (1 - done)))
        wrong = loss.detach().numpy() > np.log(2)
        error += np.bincount(files, wrong - error[files], len(error)) / max(200, settings.batch)
        self.state["step"].fill_(step)
        return loss.mean().item()

    def validate(self) -> float | None:
        """Keeps these weights unless earlier ones were better by more than chance."""
        accuracy, best = None, float(self.state["best"])
        if self.held_out:
            scores = [score(q, g.answers) for q, g in zip(self.validation, self.model.guesses(self.held_out))]
            accuracy = fmean(found.accuracy for found in scores if found)
            self.state["best"].fill_(max(best, accuracy))
            if accuracy < best - np.sqrt((1 - best + 2 / len(scores)) / len(scores)):
                return accuracy
            self.state["kept"].fill_(accuracy)
        save_tensors(self.model.state_dict(), self.folder / WEIGHTS)
        return accuracy
