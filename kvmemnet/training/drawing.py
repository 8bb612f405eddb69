"""Which questions make up each batch. Steps go where they teach most for their cost."""

import numpy as np

from kvmemnet.networks.model import QUESTION_SLOTS
from kvmemnet.settings import Settings

EASY = 0.05  # a question is drawn in proportion to this, plus its file's recent error and its own
POOL = 32  # candidates for each place in a batch
RECENT = 100  # questions, at least, over which a file's error is averaged


class Drawing:
    """Questions are numbered through all the files, one file after another."""

    def __init__(self, file_sizes: list[int], slots: np.ndarray, settings: Settings) -> None:
        self.file_sizes, self.cost, self.settings = np.array(file_sizes), slots + QUESTION_SLOTS, settings
        self.error = np.ones(len(file_sizes))  # of each file
        self.doubt = np.full(len(slots), np.nan, np.float32)  # of each question, when it was last drawn

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The files and the questions of a batch, the longest story first."""
        batch, focus, share = self.settings.batch, self.settings.focus, np.sqrt(self.file_sizes)
        files = rng.choice(len(share), POOL * batch, p=share / share.sum())  # a small file is not drowned
        rows = self.file_sizes.cumsum()[files] - 1 - rng.integers(self.file_sizes[files])
        error, doubt, cost = self.error[files], self.doubt[rows], self.cost[rows]
        weight = (EASY + error + focus * np.where(np.isnan(doubt), error, doubt)) / cost ** (focus / 2)
        # The first to finish a race at these speeds are a weighted sample without replacement.
        chosen = np.sort(np.argpartition(rng.exponential(size=len(rows)) / weight, batch)[:batch])
        chosen = chosen[np.argsort(-cost[chosen], kind="stable")]
        return files[chosen], rows[chosen]

    def note(self, files: np.ndarray, rows: np.ndarray, loss: np.ndarray) -> None:
        """Takes in how the questions of a batch went."""
        wrong = loss > np.log(2)  # the right answer had less than an even chance
        self.error += np.bincount(files, wrong - self.error[files], len(self.error)) / max(RECENT, len(rows))
        self.doubt[rows] = np.fmax(-np.expm1(-loss.clip(0)), self.doubt[rows] / 2)
