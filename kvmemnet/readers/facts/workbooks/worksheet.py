"""One sheet of a workbook as it is read, whatever the workbook's format."""

from collections.abc import Iterator
from typing import NamedTuple

from kvmemnet.errors import InputError
from kvmemnet.readers.cells import JOINED
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.files import File, clean

MAX_ROWS, MAX_COLUMNS = 1 << 20, 1 << 14  # Excel's own limits
_CELL_BYTES, _ROW_BYTES = 8, 100  # that each takes in memory, beside its text


class Merge(NamedTuple):
    """Lines count from 1 and columns from 0. Both ends belong to it."""

    first_line: int
    last_line: int
    first_column: int
    last_column: int


class Budget:
    """What a workbook's cells take up. Shared strings, repeats and merges make that far more than its bytes."""

    def __init__(self, file: File) -> None:
        self.file, self.spent = file, 0

    def spend(self, size: int) -> None:
        self.spent += size
        self.file.check_unpacked(self.spent)


class Worksheet:
    def __init__(self, name: str, hidden: bool, budget: Budget) -> None:
        self.name, self.hidden, self.budget = name, hidden, budget
        self.lines: dict[int, list[str]] = {}
        self.merges: list[Merge] = []
        self.unsaved: list[tuple[int, int]] = []  # the line and column of each formula that has no value
        self.errors: list[tuple[int, int]] = []  # and of each cell such as #DIV/0!

    def put(self, line: int, column: int, text: str) -> None:
        if text := clean(text).strip():
            self._set(line, column, text)

    def _set(self, line: int, column: int, text: str) -> None:
        if line > MAX_ROWS or column >= MAX_COLUMNS:
            message = f"a sheet may have {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns at most"
            raise InputError(message, self.budget.file.source)
        cells = self.lines.setdefault(line, [])
        added = max(0, column + 1 - len(cells))
        self.budget.spend(len(text) + _CELL_BYTES * max(added, 1) + (0 if cells else _ROW_BYTES))
        cells += [""] * added
        cells[column] = text

    def rows(self) -> Iterator[Row]:
        """A merged cell's value goes in its first column, in each of its rows that holds anything else."""
        waiting = sorted(self.merges, reverse=True)
        covering: list[tuple[Merge, str]] = []
        for line in sorted(self.lines):
            while waiting and waiting[-1].first_line <= line:
                merge = waiting.pop()
                cells = self.lines.get(merge.first_line, [])
                if merge.first_column < len(cells) and cells[merge.first_column]:
                    covering.append((merge, cells[merge.first_column]))
            covering = [(merge, text) for merge, text in covering if merge.last_line >= line]
            for merge, text in covering:
                self._spread(merge, text, line)
            yield line, self.lines[line]

    def _spread(self, merge: Merge, text: str, line: int) -> None:
        self._set(line, merge.first_column, text)
        for column in range(merge.first_column + 1, min(merge.last_column + 1, MAX_COLUMNS)):
            self._set(line, column, JOINED)
