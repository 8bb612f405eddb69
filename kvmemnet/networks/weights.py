"""The files of a model folder. A file of tensors holds a checksum of itself, the configuration and the lexicon.

So new weights and their checksum arrive in one atomic step, and the other two files never change.
"""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from kvmemnet.system.atomic import replacing

CONFIG, LEXICON, WEIGHTS = "config.json", "lexicon.json", "weights.safetensors"
CHECKPOINT, LOCK, CURVES, PICTURE = "checkpoint.safetensors", "checkpoint.lock", "curves.json", "curves.html"
DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, safetensors.SafetensorError
BLANK = b"0" * 64  # stands where the checksum will, while it is worked out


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
