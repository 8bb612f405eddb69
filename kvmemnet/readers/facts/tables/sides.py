"""Tables that stand side by side, with an empty column between them. Such a column alone does not part them."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from kvmemnet.readers.cells import are_figures, at, column_values, extent, filled, is_lone
from kvmemnet.readers.delimited import SAMPLE, Row
from kvmemnet.readers.facts.tables.headers import BODY, find_heading
from kvmemnet.readers.facts.tables.naming import is_name

_MAX_CHANCE_HEIGHT = 10  # rows; longer sides that end together are one table


def side_starts(sample: list[Row]) -> list[int]:
    """The first column of each table that has another on its left."""
    width = max(len(cells) for _, cells in sample)
    if any(len(cells) == width and all(cells) for _, cells in sample[:BODY]):
        return []
    empty = set(range(width))
    for _, cells in sample:
        empty.difference_update(filled(cells))
        if not empty:
            return []
    runs = [column for column in range(width) if column not in empty and (column == 0 or column - 1 in empty)]
    sample = sample[:SAMPLE]
    starts = []
    for (before, start), (_, end) in pairwise(pairwise([*runs, width])):
        if _are_apart(list(_between(sample, before, start)), list(_between(sample, start, end))):
            starts.append(start)
    return starts


def split_sides(rows: Iterable[Row], starts: list[int]) -> Iterator[Iterator[Row]]:
    """The rows of each table, from the left. The leftmost is streamed, and the others wait until it has been read."""
    waiting: list[Row] = []

    def leftmost() -> Iterator[Row]:
        for line, cells in rows:
            if any(cells[starts[0] :]):
                waiting.append((line, cells))
            yield line, cells

    yield _between(leftmost(), 0, starts[0])
    for start, end in zip(starts, chain(starts[1:], [None])):
        yield _between(waiting, start, end)


def _between(rows: Iterable[Row], start: int, end: int | None) -> Iterator[Row]:
    return ((line, part) for line, cells in rows if any(part := cells[start:end]))


def _are_apart(left: list[Row], right: list[Row]) -> bool:
    """Each side needs two columns, and the right one a title or a height of its own, or to be short and stand alone."""
    if not all(sum(not is_lone(cells) for _, cells in side) > 1 for side in (left, right)):
        return False
    left_heading, right_heading = find_heading(left), find_heading(right)
    if left_heading.title and right_heading.title:
        return True
    if left[left_heading.end - 1][0] != right[right_heading.end - 1][0]:
        return True
    if at(left_heading.header, 0) == at(right_heading.header, 0) != "":
        return True
    left_lines = {line for line, cells in left[left_heading.end :] if not is_lone(cells)}
    body = right[right_heading.end :]
    right_lines = {line for line, cells in body if not is_lone(cells)}
    if not right_lines or right_lines - {line for line, _ in left}:
        return bool(right_lines)
    grid = [cells for _, cells in body]
    keys = column_values(grid, 0)
    are_distinct = len(set(keys)) == len(body)
    ends_early = body[-1][0] < max(left_lines, default=0) and body[-1][0] - body[0][0] < len(body)
    if ends_early:
        has_words = not all(are_figures(column_values(grid, column)) for column in filled(right_heading.header))
        return has_words or are_distinct and (keys == sorted(keys) or keys[0] == "1")
    left_grid = [cells for _, cells in left[left_heading.end :]]
    has_amounts = any(are_figures(column_values(grid, column)) for column in filled(right_heading.header))
    is_far = all(len(cells) - extent(cells) > 1 for _, cells in left)  # two empty columns or more
    have_names = _opens_with_names(left_grid) and _opens_with_names(grid)
    return len(body) <= _MAX_CHANCE_HEIGHT and have_names and (has_amounts or is_far)


def _opens_with_names(body: list[list[str]]) -> bool:
    keys = column_values(body, 0)
    return len(set(keys)) == len(body) and 2 * sum(map(is_name, keys)) > len(keys)
