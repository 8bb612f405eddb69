"""Every setting of a model and of its training, each with its default."""

import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from kvmemnet.errors import InputError

Layout = Literal["sentence", "window", "window-centre", "window-title", "window-centre-title", "selection"]
MIN_CONFIDENCE = 0.35  # for every network: an answer with less chance of being right is withheld
MOST = {"hops": 64, "layers": 64, "width": 4096, "batch": 65536, "threads": 1024, "seed": 2**63 - 1}


@dataclass(frozen=True)
class Settings:
    network: Literal["symbolic", "paper"] = "symbolic"
    hops: int = 4
    width: int = 64
    layers: int = 2  # of the sentence encoder
    pronouns: bool = True  # a role may pass on through seven sentences; without it, a slot sees only the one before
    chains: bool = False  # follow chains of any length, beside the fixed hops
    replies: bool = False  # answer with whole replies; `train` sets it for dialogues
    min_confidence: float = MIN_CONFIDENCE

    seed: int = 0
    steps: int = 0  # 0: as many as the number of questions calls for
    batch: int = 128
    focus: float = 0.0  # at 1, questions that are short or not yet learned are drawn more often
    rate: float = 2e-3  # AdamW's, for embeddings and biases
    matrix_rate: float = 8e-3  # Muon's, for hidden matrices
    decay: float = 0.05
    word_dropout: float = 0.02  # share of the vocabulary that a batch treats as unknown
    anonymous: float = 0.75  # share of questions in which every name is unknown
    meaningful: str = ""  # words that can be answers but are not mere names, such as "monday tuesday"
    gate_cost: float = 0.0  # for each open gate; about 0.001 suits stories of hundreds of sentences
    supporting: bool = False  # learn from supporting facts as well as from answers
    threads: int = 0  # 0: torch's default

    # The paper's network.
    slots: Layout = "sentence"
    attention: Literal["soft", "hard"] = "soft"
    score: Literal["dot", "scaled", "bilinear"] = "dot"
    heads: int = 1
    vectors: bool = False  # pretrained ones for all words, which suit a width of 384

    def __post_init__(self) -> None:
        for field in fields(self):
            value, kind = getattr(self, field.name), field.type
            least = int(field.name in ("hops", "width", "layers", "batch", "heads"))
            if get_origin(kind) is Literal:
                wanted = "" if value in get_args(kind) else "one of " + ", ".join(get_args(kind))
            elif kind is str:
                wanted = "" if isinstance(value, str) else "text"
            elif kind is bool:
                wanted = "" if isinstance(value, bool) else "true or false"
            elif kind is int:
                most = MOST.get(field.name, 2**31)
                wanted = (
                    "" if type(value) is int and least <= value <= most else f"a whole number from {least} to {most}"
                )
            else:
                wanted = "" if type(value) in (int, float) and 0 <= value <= 1 else "a number from 0 to 1"
            if wanted:
                raise InputError(f"{field.name} must be {wanted}, not {value!r}")
        if self.width % self.heads:
            raise InputError(f"heads ({self.heads}) must divide width ({self.width})")

    def changed(self, **changes: Any) -> "Settings":
        known = [field.name for field in fields(self)]
        if unknown := changes.keys() - known:
            raise InputError(f"unknown setting {min(unknown)!r}; choose from {', '.join(known)}")
        return replace(self, **changes)


def read_config(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read settings: {error}", path) from error
