"""The one error that bad input raises."""

from os import PathLike


class InputError(Exception):
    """Says what is wrong, where, and how to fix it. The command layer prints it and exits with 2."""

    def __init__(self, message: str, source: str | PathLike[str] = "", line: int = 0) -> None:
        place = f"{source}:{line}" if line else str(source)
        super().__init__(f"{place}: {message}" if place else message)
