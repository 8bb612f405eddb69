"""How large a file may be, and how much it may unpack to."""

MAX_BYTES = 1 << 30  # of a file that is read whole
MAX_RATIO, FREE_BYTES = 100, 1 << 27  # a file may unpack to this many times its size, or else to this many bytes


def allowance(size: int) -> int:
    """How many bytes a packed file of this size may unpack to."""
    return max(FREE_BYTES, MAX_RATIO * size)
