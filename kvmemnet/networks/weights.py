"""A folder of weights, trained or bundled: a configuration with a format version, and checked files of tensors.

A file of tensors holds a checksum of itself, the configuration and the lexicon. So new weights and their checksum
arrive in one atomic step, and the other two files never change.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from kvmemnet.answer.confidence import KNOTS, Calibration
from kvmemnet.errors import InputError
from kvmemnet.system.atomic import replacing

FORMAT = 2  # format 1 had no calibration
BUNDLED = Path(__file__).parents[1] / "models"
CONFIG, LEXICON, WEIGHTS = "config.json", "lexicon.json", "weights.safetensors"
CHECKPOINT, LOCK, CURVES, PICTURE = "checkpoint.safetensors", "checkpoint.lock", "curves.json", "curves.html"
CALIBRATION = "calibration"  # a tensor beside the weights, as it changes with them
DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, safetensors.SafetensorError
BLANK = b"0" * 64  # stands where the checksum will, while it is worked out


class Saved(NamedTuple):
    config: dict[str, Any]
    weights: dict[str, Tensor]
    calibration: Calibration


def save_folder(
    folder: Path, saved: Saved, lexicon: dict[str, Any] | None = None, checkpoint: Mapping[str, Tensor] | None = None
) -> None:
    """The configuration comes last, and makes the folder a model."""
    config = _encoded(json.dumps({"format": FORMAT} | saved.config, indent=2))
    described = [config]
    if lexicon is not None:
        described.append(_encoded(json.dumps(lexicon, ensure_ascii=False)))
        write(described[-1], folder / LEXICON)
    save_weights(folder, saved.weights, saved.calibration, described)
    if checkpoint:
        save_tensors(checkpoint, folder / CHECKPOINT, described)
    write(config, folder / CONFIG)


def save_weights(
    folder: Path, weights: Mapping[str, Tensor], calibration: Calibration, described: Sequence[bytes] = ()
) -> None:
    chances = torch.tensor(calibration.chances, dtype=torch.double)
    save_tensors({**weights, CALIBRATION: chances}, folder / WEIGHTS, described)


@contextmanager
def open_folder(folder: Path, name: str | PathLike[str], remedy: str) -> Iterator[Saved]:
    """Whatever goes wrong in the block, as the network is built from the folder, is reported as damage."""
    try:
        config = json.loads(read(folder / CONFIG))
        if (format := config.pop("format")) > FORMAT:
            raise InputError(f"the model has format {format}; upgrade kvmemnet to open it", name)
        weights = load_tensors(folder / WEIGHTS)
        chances = weights.pop(CALIBRATION).tolist() if CALIBRATION in weights else KNOTS
        if len(chances) != len(KNOTS) or not all(0 <= chance <= 1 for chance in chances):
            raise ValueError("its calibration is not a list of chances")
        yield Saved(config, weights, Calibration(tuple(chances)))
    except DAMAGE as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"the model is damaged ({reason}); {remedy}", name) from error


def _encoded(text: str) -> bytes:
    return f"{text}\n".encode(errors="backslashreplace")


def save_tensors(tensors: Mapping[str, Tensor], path: Path, described: Sequence[bytes] = ()) -> None:
    """`described` is the configuration and the lexicon, if they are not in the folder yet."""
    # Copies, since safetensors refuses tied weights.
    apart = {name: t.to("cpu", copy=True, memory_format=torch.contiguous_format) for name, t in tensors.items()}
    data = safetensors.torch.save(apart, {"sha256": BLANK.decode()})
    write(data.replace(BLANK, checksum(data, described or description(path.parent)), 1), path)


def load_tensors(path: Path) -> dict[str, Tensor]:
    data = read(path)  # once, as a training run may replace the file at any moment
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    stated = str(header["__metadata__"]["sha256"] if "__metadata__" in header else None).encode()
    if stated != checksum(data.replace(stated, BLANK, 1), description(path.parent)):
        raise ValueError(f"{path.name}, {CONFIG} or {LEXICON} was altered or cut off")
    return safetensors.torch.load(data)


def checksum(data: bytes, described: Sequence[bytes]) -> bytes:
    return sha256(b"".join(sha256(part).digest() for part in (data, *described))).hexdigest().encode()


def description(folder: Path) -> list[bytes]:
    """Whichever of the two files are there. Git may have changed their line ends."""
    paths = folder / CONFIG, folder / LEXICON
    return [path.read_bytes().replace(b"\r\n", b"\n") for path in paths if path.is_file()]


def read(path: Path) -> bytes:
    if not path.is_file():  # a link to a device or a pipe would never end
        raise ValueError(f"{path.name} is missing")
    return path.read_bytes()


def write(data: bytes, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)
