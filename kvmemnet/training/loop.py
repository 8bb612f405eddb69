"""The training loop that every network shares, and its checkpoints."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from zlib import crc32

import numpy as np
import torch

from kvmemnet import pictures
from kvmemnet.errors import InputError
from kvmemnet.networks.weights import CHECKPOINT, CURVES, DAMAGE, PICTURE, WEIGHTS, load_tensors, save_tensors, write
from kvmemnet.records import Progress, Question
from kvmemnet.training.parallel import Team, Worker

CHECKS = 8  # validations in a run
POINTS = 25 * CHECKS  # on a learning curve
MARGIN = 3  # standard errors. Later weights are nearly always better, and the best of eight checks is a lucky one
SAVE_SECONDS = 10
EASY = 0.05  # a question is drawn in proportion to this, plus its file's recent error and its own
POOL = 32  # candidates for each place in a batch


class Run:
    """Trains a model in its folder. The folder always holds the best weights so far, and the last checkpoint."""

    def __init__(self, worker: Worker, folder: Path, files: Sequence[Sequence[Question]]) -> None:
        self.worker, self.folder, self.settings = worker, folder, worker.model.settings
        self.sizes = np.array([len(file) for file in files])
        self.state = {
            "step": np.array(0),
            "loss": np.array(0.0),  # a running mean
            "accuracy": np.array(np.nan),  # on the validation questions: the latest, the highest, and the one kept
            "best": np.array(0.0),
            "kept": np.array(np.nan),
            "error": np.ones(len(files)),
            "doubt": np.full(self.sizes.sum(), np.nan, np.float32),  # of each question, when it was last drawn
            "history": np.zeros((POINTS + 1, 3)),
            "data": np.array(crc32(repr([(q.text, q.answers) for file in files for q in file]).encode())),
        }

    def tensors(self) -> dict[str, torch.Tensor]:
        run = {name: torch.from_numpy(array) for name, array in self.state.items()}
        groups = {"model": self.worker.model.state_dict(), "optimiser": self.worker.optimiser.state, "run": run}
        return {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}

    def restore(self) -> None:
        try:
            saved = load_tensors(self.folder / CHECKPOINT)
            if saved["run/data"].item() != self.state["data"]:
                raise InputError("the checkpoint was trained on other data; resume with the same DATA", self.folder)
            for name, tensor in self.tensors().items():
                tensor.copy_(saved[name])
        except DAMAGE as error:
            raise InputError(
                f"cannot resume ({error}); to train this model further, use --from", self.folder
            ) from error

    def train(self, team: Team, report: Callable[[Progress], None]) -> Progress:
        state, steps, saved_at = self.state, self.settings.steps, time.monotonic()
        for step in range(int(state["step"]) + 1, steps + 1):
            loss = self.step(team, step)
            state["step"][()], state["loss"][()] = step, 0.95 * (state["loss"] or loss) + 0.05 * loss
            due = step * CHECKS // steps > (step - 1) * CHECKS // steps
            if due:
                self.validate(team)
            point = state["step"], state["loss"], state["accuracy"]
            if step == 1 or step * POINTS // steps > (step - 1) * POINTS // steps:
                state["history"][step * POINTS // steps] = point
            if due or time.monotonic() - saved_at > SAVE_SECONDS:
                self.save()
                saved_at = time.monotonic()
            report(self.progress(*point))
        return self.progress(state["step"], state["loss"], state["kept"])

    def progress(self, step: np.ndarray, loss: np.ndarray, accuracy: np.ndarray) -> Progress:
        return Progress(int(step), self.settings.steps, float(loss), None if np.isnan(accuracy) else float(accuracy))

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The files and rows of a batch, the longest story first. Steps go where they teach most for their cost."""
        batch, focus, share = self.settings.batch, self.settings.focus, np.sqrt(self.sizes)
        files = rng.choice(len(share), POOL * batch, p=share / share.sum())  # a small file is not drowned
        rows = self.sizes.cumsum()[files] - 1 - rng.integers(self.sizes[files])
        error, doubt, cost = self.state["error"][files], self.state["doubt"][rows], self.worker.examples.sizes[rows] + 4
        chance = (EASY + error + focus * np.where(np.isnan(doubt), error, doubt)) / cost ** (focus / 2)
        chosen = np.sort(np.argpartition(rng.exponential(size=len(rows)) / chance, batch)[:batch])
        chosen = chosen[np.argsort(-cost[chosen], kind="stable")]
        return files[chosen], rows[chosen]

    def step(self, team: Team, step: int) -> float:
        rng = np.random.default_rng([self.settings.seed, step])  # so a resumed run draws what it would have drawn
        files, rows = self.draw(rng)
        parts = [slice(member, None, team.size) for member in range(team.size)]
        loss = np.zeros(len(rows))
        for part, found in zip(parts, team.run("learn", [(rows[part], int(rng.integers(2**63))) for part in parts])):
            loss[part] = found
        if not np.isfinite(loss).all():
            raise InputError(f"training diverged at step {step}; lower `rate` and `matrix_rate`", self.folder)
        done = step / (self.settings.steps + 1)
        self.worker.optimiser.update(min(30 * done, 1, 2 * (1 - done)))
        error, doubt = self.state["error"], self.state["doubt"]
        error += np.bincount(files, (loss > np.log(2)) - error[files], len(error)) / max(100, len(rows))
        doubt[rows] = np.fmax(-np.expm1(-loss.clip(0)), doubt[rows] / 2)
        return float(loss.mean())

    def validate(self, team: Team) -> None:
        """Keeps these weights unless earlier ones were better by more than chance."""
        if count := len(self.worker.validation):
            right = team.run("check", [(rows,) for rows in np.array_split(np.arange(count), team.size)])
            accuracy, best = sum(right) / count, float(self.state["best"])
            self.state["accuracy"][()], self.state["best"][()] = accuracy, max(best, accuracy)
            if accuracy < best - MARGIN * np.sqrt((2 - best - accuracy + 2 / count) / count):
                return
            self.state["kept"][()] = accuracy
        save_tensors(self.worker.model.state_dict(), self.folder / WEIGHTS)

    def save(self) -> None:
        history = [self.progress(*point) for point in self.state["history"] if point[0]]
        write(json.dumps([point._asdict() for point in history]).encode(), self.folder / CURVES)
        write(pictures.curves(history).encode(), self.folder / PICTURE)
        save_tensors(self.tensors(), self.folder / CHECKPOINT)
