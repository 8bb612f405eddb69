"""A run of `train`: its steps, its checks on validation questions, and its checkpoints."""

import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from zlib import crc32

import numpy as np
import torch

from kvmemnet import pictures
from kvmemnet.errors import InputError
from kvmemnet.networks.weights import (
    CHECKPOINT,
    CURVES,
    DAMAGE,
    PICTURE,
    load_tensors,
    save_tensors,
    save_weights,
    write,
)
from kvmemnet.records import Progress, Question
from kvmemnet.training.advice import Result
from kvmemnet.training.drawing import Drawing
from kvmemnet.training.loop import descend
from kvmemnet.training.workers import Worker, Workers

CHECKS = 8  # validations in a run
POINTS = 25 * CHECKS  # on a learning curve
MARGIN = 3  # standard errors. Later weights are nearly always better, and the best of eight checks is a lucky one
SAVE_SECONDS = 10
TRAINING_SAMPLE = 300  # questions that are asked again at the end


class Run:
    """Trains a model in its folder. The folder always holds the best weights so far, and the last checkpoint."""

    def __init__(self, worker: Worker, folder: Path, files: Sequence[Sequence[Question]]) -> None:
        self.worker, self.folder, self.settings = worker, folder, worker.model.settings
        self.drawing = Drawing([len(file) for file in files], worker.examples.sizes, self.settings)
        # Arrays, changed in place, so that the checkpoint's tensors can be views of them.
        self.state = {
            "step": np.array(0),
            "loss": np.array(0.0),  # a running mean
            "accuracy": np.array(np.nan),  # on the validation questions: the latest, the highest, and the one kept
            "best": np.array(0.0),
            "kept": np.array(np.nan),
            "error": self.drawing.error,
            "doubt": self.drawing.doubt,
            "history": np.zeros((POINTS + 1, 3)),
            "data": np.array(crc32(repr([(q.text, q.answers) for file in files for q in file]).encode())),
        }

    def train(self, workers: Workers, report: Callable[[Progress], None]) -> Progress:
        state, saved_at = self.state, time.monotonic()
        for step, loss in descend(self.worker.optimiser, partial(self.learn, workers), int(state["step"]) + 1):
            state["step"][()], state["loss"][()] = step, 0.95 * (state["loss"] or loss) + 0.05 * loss
            if is_check := self.ends_part(step, CHECKS):
                self.validate(workers)
            point = state["step"], state["loss"], state["accuracy"]
            if step == 1 or self.ends_part(step, POINTS):
                state["history"][step * POINTS // self.settings.steps] = point
            if is_check or time.monotonic() - saved_at > SAVE_SECONDS:
                self.save()
                saved_at = time.monotonic()
            report(self.progress(*point))
        return self.progress(state["step"], state["loss"], state["kept"])

    def result(self) -> Result:
        """How the finished run went."""
        count = len(self.worker.training)
        sample = np.random.default_rng(0).choice(count, min(count, TRAINING_SAMPLE), replace=False)
        training = fmean(one.right for one in self.worker.check(sample, held_out=False))
        history = self.history()
        halfway = history[len(history) // 2].accuracy
        return Result(self.settings.steps, training, history[-1].accuracy, halfway, len(self.worker.validation))

    def history(self) -> list[Progress]:
        """The points of the learning curve so far."""
        return [self.progress(*point) for point in self.state["history"] if point[0]]

    def ends_part(self, step: int, parts: int) -> bool:
        """Whether a step is the last of one of so many equal parts of the run."""
        return step * parts // self.settings.steps > (step - 1) * parts // self.settings.steps

    def progress(self, step: np.ndarray, loss: np.ndarray, accuracy: np.ndarray) -> Progress:
        return Progress(int(step), self.settings.steps, float(loss), None if np.isnan(accuracy) else float(accuracy))

    def learn(self, workers: Workers, step: int) -> float:
        rng = np.random.default_rng([self.settings.seed, step])  # so a resumed run draws what it would have drawn
        files, rows = self.drawing.draw(rng)
        shares = [slice(member, None, workers.size) for member in range(workers.size)]
        jobs = [(rows[share], int(rng.integers(2**63))) for share in shares]
        loss = np.zeros(len(rows))
        for share, found in zip(shares, workers.run("learn", jobs)):
            loss[share] = found
        self.drawing.note(files, rows, loss)
        return float(loss.mean())

    def validate(self, workers: Workers) -> None:
        """Keeps these weights, calibrated, unless earlier ones were better by more than chance."""
        calibration = self.worker.model.design.calibration
        if count := len(self.worker.validation):
            shares = workers.run("check", [(rows,) for rows in np.array_split(np.arange(count), workers.size)])
            checked = [one for share in shares for one in share]
            accuracy, best = sum(one.right for one in checked) / count, float(self.state["best"])
            self.state["accuracy"][()], self.state["best"][()] = accuracy, max(best, accuracy)
            standard_error = np.sqrt((2 - best - accuracy + 2 / count) / count)
            if accuracy < best - MARGIN * standard_error:
                return
            self.state["kept"][()] = accuracy
            calibration = calibration.fitted([one for one in checked if one.score > 0])
        save_weights(self.folder, self.worker.model.state_dict(), calibration)

    def tensors(self) -> dict[str, torch.Tensor]:
        """All that a checkpoint holds."""
        run = {name: torch.from_numpy(array) for name, array in self.state.items()}
        groups = {"model": self.worker.model.state_dict(), "optimiser": self.worker.optimiser.state, "run": run}
        return {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}

    def save(self) -> None:
        history = self.history()
        write(json.dumps([point._asdict() for point in history]).encode(), self.folder / CURVES)
        write(pictures.curves(history).encode(), self.folder / PICTURE)
        save_tensors(self.tensors(), self.folder / CHECKPOINT)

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
