"""What stays the same of a file or folder when it is renamed or moved."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_intdigest

# From statx(2), which Python does not wrap.
AT_FDCWD, AT_SYMLINK_NOFOLLOW, STATX_BTIME = -100, 0x100, 0x800
STATX_SIZE, STX_MASK, STX_BTIME = 256, slice(0, 4), slice(80, 92)


def identity(path: str) -> int | None:
    """None if nothing is there. A deleted file's inode is soon used again, so the time of birth counts too.

    Where the file system keeps no such time, the name stands in for it.
    """
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    birth = _linux_birth(path) if sys.platform == "linux" else _birth(status)
    return xxh3_64_intdigest(f"{status.st_ino} {birth or Path(path).name!r}".encode()) >> 1 if status.st_ino else None


def _birth(status: os.stat_result) -> float | None:
    return getattr(status, "st_birthtime", status.st_ctime if os.name == "nt" else None)


def _linux_birth(path: str) -> bytes | None:
    answer, statx = ctypes.create_string_buffer(STATX_SIZE), _statx()
    if not statx or statx(AT_FDCWD, os.fsencode(path), AT_SYMLINK_NOFOLLOW, STATX_BTIME, answer):
        return None
    known = int.from_bytes(answer.raw[STX_MASK], sys.byteorder) & STATX_BTIME
    return answer.raw[STX_BTIME] if known and any(answer.raw[STX_BTIME]) else None


@cache
def _statx() -> Any:
    return getattr(ctypes.CDLL(None), "statx", None)
