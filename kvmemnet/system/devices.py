"""Where tensors live. The choice holds for the whole process."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from kvmemnet.errors import InputError

if TYPE_CHECKING:
    import torch

NAMES = "auto", "cpu", "cuda", "mps"
_chosen = "auto"


def choose(name: str | None) -> None:
    """Applies to the networks that are opened or trained from now on. None keeps the present choice."""
    global _chosen
    if name not in (None, *NAMES):
        raise InputError(f"device must be one of {', '.join(NAMES)}, not {name!r}")
    if name in ("cuda", "mps") and not _available(name):
        raise InputError(f"torch finds no {name} device here; use --device cpu, or install a torch built for {name}")
    _chosen = name or _chosen


def device(heavy: bool = False) -> torch.device:
    """`auto` gives a GPU only for heavy work: a small network spends longer launching kernels than running them."""
    import torch

    name = _chosen
    if name == "auto":
        name = "cuda" if heavy and _available("cuda") else "cpu"  # mps is untried, so it must be asked for
    if name == "cuda":  # under torchrun, each process of a host takes its own
        return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    return torch.device(name)


def making_on(place: torch.device) -> AbstractContextManager[object]:
    """New tensors are made on this device. Torch intercepts every call for that, which the CPU is spared."""
    return nullcontext() if place.type == "cpu" else place


def moved(batch: Any, place: torch.device) -> Any:
    """A tensor, or a named tuple with its tensors at any depth, on this device."""
    import torch

    if place.type != "cpu" and hasattr(batch, "_fields"):
        return batch._make(moved(part, place) for part in batch)
    return batch.to(place) if isinstance(batch, torch.Tensor) else batch


def _available(name: str) -> bool:
    import torch

    return getattr(torch, name).is_available()
