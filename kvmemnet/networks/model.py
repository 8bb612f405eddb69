"""A model: a design's modules with their settings and lexicon, saved as a folder of safetensors and JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from kvmemnet.answer.confidence import Calibration
from kvmemnet.answer.guess import Guess
from kvmemnet.errors import InputError
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.networks.designs import Examples, Slots, design_of
from kvmemnet.networks.weights import BUNDLED, CONFIG, LEXICON, Saved, open_folder, read, save_folder
from kvmemnet.records import Fact, Kind
from kvmemnet.settings import Settings
from kvmemnet.system import devices

NAMED = {"stories": BUNDLED / "stories"}
QUESTION_SLOTS = 4  # a question costs about as much as this many slots
BATCH_SLOTS = 4000  # when answering; larger batches fall out of the CPU's cache
HEAVY = 2**24  # batch times width squared, from which a GPU has enough to do: 32 times the default
SPARE = 10**7  # numbers that a configuration may call for beyond those in its file, before any is allocated


class Model(nn.Module):
    def __init__(self, kind: Kind, settings: Settings, lexicon: Lexicon, **parts: Any) -> None:
        """`designs.py` names G, O and R, and `parts` replace them. For stories, a question passes through
        `StorySlots`, `StoryExamples.batch`, `StoryHops` (`self.query`) and `Pointer` (`self.answer`)."""
        super().__init__()
        self.kind, self.settings, self.lexicon, self.custom = kind, settings, lexicon, sorted(parts)
        self.design = design_of(settings, kind)._replace(**parts)
        self.device, self.calibration = torch.device("cpu"), Calibration()
        self.query = self.design.query(lexicon, settings)
        self.answer: Any = self.design.answer(lexicon, settings)

    def slots(self, memory: Sequence[Fact]) -> Slots:
        return self.design.slots(self.lexicon, self.settings, memory)

    def placed(self, batch: int) -> "Model":
        """Moves to the device that suits this many questions at a time."""
        self.device = devices.device(heavy=batch * self.settings.width**2 >= HEAVY)
        return self.to(self.device)

    def loss(self, batch: Any) -> torch.Tensor:
        batch = devices.moved(batch, self.device)
        with devices.making_on(self.device):
            return self.answer.loss(batch, self.query(batch))

    def guesses(self, examples: Examples, rows: np.ndarray | None = None) -> Iterator[Guess]:
        """G, O and R, a batch at a time. Each guess has R's own score, not yet calibrated."""
        if self.training:
            self.eval()
        rows = np.arange(len(examples.sizes)) if rows is None else rows
        batch_number = (examples.sizes[rows] + QUESTION_SLOTS).cumsum() // BATCH_SLOTS
        for part in np.split(rows, np.flatnonzero(np.diff(batch_number)) + 1) if len(rows) else ():
            batch = devices.moved(examples.batch(part), self.device)
            with torch.inference_mode(), devices.making_on(self.device):
                guesses = self.answer(batch, self.query(batch))
            yield from guesses

    def save(self, folder: Path, checkpoint: dict[str, torch.Tensor] | None = None) -> None:
        """Fills a new or empty folder."""
        config = {"kind": self.kind, "custom": self.custom, "settings": asdict(self.settings)}
        save_folder(folder, Saved(config, self.state_dict(), self.calibration), asdict(self.lexicon), checkpoint)

    @classmethod
    def open(cls, name: str | PathLike[str], **parts: Any) -> "Model":
        folder = NAMED.get(name, Path(name)) if isinstance(name, str) else Path(name)
        if not (folder / CONFIG).is_file():
            raise InputError("not a model; give a folder that `kvmemnet train` wrote, or `stories`", name)
        with open_folder(folder, name, "train or copy it again") as (config, weights, calibration):
            if missing := set(config["custom"]) - parts.keys():
                raise InputError(f"the model has its own {min(missing)} module; pass it in `parts` from Python", name)
            kind, settings = config["kind"], _stated(config["settings"])
            lexicon = Lexicon(**json.loads(read(folder / LEXICON)))
            if _least_size(kind, settings, lexicon) > SPARE + sum(weight.numel() for weight in weights.values()):
                raise ValueError("its sizes do not fit its weights")
            with torch.random.fork_rng(devices=[]):
                model = cls(kind, settings, lexicon, **parts)
            model.load_state_dict(weights)
            model.calibration = calibration
        return model.placed(Settings.batch)


def _least_size(kind: Kind, settings: Settings, lexicon: Lexicon) -> int:
    """A network of these sizes has at least so many weights."""
    layers = settings.layers if (settings.network, kind) == ("symbolic", "story") else 0
    return settings.width * max(settings.width * (settings.hops + layers), len(lexicon.vocabulary), lexicon.longest)


def _stated(settings: dict[str, Any]) -> Settings:
    try:
        return Settings(**settings)
    except InputError as error:  # the file is at fault, and not what the user typed
        raise ValueError(error) from error
