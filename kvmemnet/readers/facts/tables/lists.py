"""Cells that hold several values."""

import re
from collections import Counter, defaultdict

MEMBER_GAP = "\x1f"  # the unit separator stands between the members of a list from JSON or Parquet
_MARKS = [re.compile(r"\|"), re.compile("[;；、]"), re.compile("\n")]
_COMMA = re.compile(r"[,，](?!(?<=\d,)\d| ?(?:Jr|Sr|Inc|Ltd|LLC)\b)")
_PRINTED = re.compile(r"""^\[['"]?|['"], ?['"]|['"]?\]$""")  # a list as Python or JSON prints it
Gap = re.Pattern[str] | None


def list_gap(values: list[str]) -> Gap:
    """What stands between members, if the column as a whole shows that it holds lists."""
    if any(values) and all(re.fullmatch(r"""\[(['"].*['"])?\]""", value) for value in values):
        return _PRINTED
    for gap in [*_MARKS, _COMMA]:
        if not any(map(gap.search, values)):
            continue
        cells = [members for value in dict.fromkeys(values) if (members := list_members(value, gap))]
        lists = [members for members in cells if len(members) > 1]
        members = [member for cell in lists for member in cell]
        if not lists or sum(member.count(" ") for member in members) > 3 * len(members):
            continue  # clauses of a sentence
        counts = Counter(member for cell in cells for member in cell)
        if gap in _MARKS[:2]:
            if 5 * len(lists) >= len(cells) or 2 * sum(counts[member] > 1 for member in members) >= len(members):
                return gap
        elif _interchangeable(cells, sum(count > 1 for count in counts.values())) or _full_names(cells, lists):
            return gap
    return None


def list_members(value: str, gap: Gap) -> list[str]:
    parts = value.split(MEMBER_GAP) if MEMBER_GAP in value or not gap else gap.split(value)
    return [*dict.fromkeys([" ".join(words) for part in parts if (words := part.split())])]


def _interchangeable(cells: list[list[str]], recurring: int) -> bool:
    """Members of a list turn up at any place. The parts of "Portland, Maine" or "Ruiz, Ana" keep to theirs."""
    places: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for cell in cells:
        for position, member in enumerate(cell):
            places[member].add((position, len(cell) - 1 - position))  # from the start and from the end
    moved = sum(all(len(set(side)) > 1 for side in zip(*seen)) for seen in places.values())
    lengths = set(map(len, cells))
    if moved >= max(recurring / 4, 1 if len(lengths) > 1 else 2):
        return True
    alone = {cell[0] for cell in cells if len(cell) == 1}
    first, last = ({cell[end] for cell in cells if len(cell) > 1} for end in (0, -1))
    if min(len(alone & first), len(alone & last)) >= max(recurring / 8, 1):
        return True
    # With nothing recurring, only widely varying counts tell. An address would end in a few recurring places.
    return len(lengths) > 2 and len(last) >= len(first) and not any(re.search(r"\d", member) for member in first)


def _full_names(cells: list[list[str]], lists: list[list[str]]) -> bool:
    """As in "Tom Hanks, Meg Ryan"."""
    names = [" " in name and name[0].isupper() and not re.search(r"\d", name) for cell in cells for name in cell]
    ends = len({cell[-1] for cell in lists})
    return ends > 1 and 2 * ends >= len(cells) and sum(names) >= 0.9 * len(names)
