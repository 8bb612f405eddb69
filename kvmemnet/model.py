"""A model: a design's modules with their settings and lexicon, saved as a folder of safetensors and JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from kvmemnet.answer.guess import Guess
from kvmemnet.atomic import replacing
from kvmemnet.designs import DESIGNS, Examples, Slots
from kvmemnet.errors import InputError
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.records import Fact, Kind
from kvmemnet.settings import Settings

FORMAT = 1
CONFIG, LEXICON, WEIGHTS = "config.json", "lexicon.json", "weights.safetensors"
BUNDLED = {"stories": Path(__file__).parent / "models" / "stories"}
BATCH_SLOTS = 4000  # when answering; larger batches fall out of the CPU's cache


class Model(nn.Module):
    def __init__(self, kind: Kind, settings: Settings, lexicon: Lexicon, **parts: Any) -> None:
        """`parts` replace the design's own `slots`, `query` or `answer`."""
        super().__init__()
        self.kind, self.settings, self.lexicon, self.custom = kind, settings, lexicon, sorted(parts)
        self.design = DESIGNS[settings.network, kind]._replace(**parts)
        self.query = self.design.query(lexicon, settings)
        self.answer: Any = self.design.answer(lexicon, settings)

    def slots(self, memory: Sequence[Fact]) -> Slots:
        return self.design.slots(self.lexicon, self.settings, memory)

    def loss(self, batch: Any) -> torch.Tensor:
        return self.answer.loss(batch, self.query(batch))

    def guesses(self, examples: Examples) -> Iterator[Guess]:
        self.eval()
        filled = (examples.sizes + 4).cumsum() // BATCH_SLOTS
        for rows in np.split(np.arange(len(filled)), np.flatnonzero(np.diff(filled)) + 1) if len(filled) else ():
            batch = examples.batch(rows)
            with torch.no_grad():
                guesses = self.answer(batch, self.query(batch))
            yield from guesses

    def save(self, folder: Path) -> None:
        """Fills a new or empty folder in one step."""
        config = {"format": FORMAT, "kind": self.kind, "custom": self.custom, "settings": asdict(self.settings)}
        with replacing(folder) as draft:
            draft.mkdir()
            (draft / CONFIG).write_text(json.dumps(config, indent=2) + "\n", "utf-8")
            (draft / LEXICON).write_text(json.dumps(asdict(self.lexicon), ensure_ascii=False) + "\n", "utf-8")
            save_tensors(self.state_dict(), draft / WEIGHTS)

    @classmethod
    def open(cls, name: str | PathLike[str], **parts: Any) -> "Model":
        folder = BUNDLED.get(name, Path(name)) if isinstance(name, str) else Path(name)
        if not (folder / CONFIG).is_file():
            raise InputError("not a model; give a folder that `kvmemnet train` wrote, or `stories`", name)
        try:
            config = json.loads((folder / CONFIG).read_bytes())
            if config["format"] > FORMAT:
                raise InputError(f"the model has format {config['format']}; upgrade kvmemnet to open it", name)
            if missing := set(config["custom"]) - parts.keys():
                raise InputError(f"the model has its own {min(missing)} module; pass it in `parts` from Python", name)
            lexicon = Lexicon(**json.loads((folder / LEXICON).read_bytes()))
            with torch.random.fork_rng(devices=[]):
                model = cls(config["kind"], Settings(**config["settings"]), lexicon, **parts)
            model.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
            raise InputError(
                f"the model is damaged ({str(error).splitlines()[0]}); train or copy it again", name
            ) from error
        return model


def save_tensors(tensors: dict[str, torch.Tensor], path: Path) -> None:
    with replacing(path) as draft:
        apart = {name: tensor.clone() for name, tensor in tensors.items()}  # safetensors refuses tied weights
        draft.write_bytes(safetensors.torch.save(apart))
