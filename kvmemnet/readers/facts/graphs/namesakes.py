"""Keeps apart the things of a graph that have one name. Memory knows a thing only by what it is called."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count

from kvmemnet.readers.words import fold, name_key


def told_apart(names: dict[int, str], *ways: Callable[[list[int]], dict[int, str]]) -> dict[int, str]:
    """The names, changed until no two are alike.

    Each way in turn is given the things that still share a name, and returns new names for some of them.
    A number is the last resort.
    """
    groups = _namesakes(names)
    for way in ways:
        if not groups:
            break
        for group in groups:
            names |= way(group)
        groups = _namesakes(names)
    taken = set(map(name_key, names.values())) if groups else set()
    for group in groups:
        numbers = count(1)
        for thing in group:
            numbered = (f"{names[thing]} ({number})" for number in numbers)
            names[thing] = next(name for name in numbered if name_key(name) not in taken)
    return names


def _namesakes(names: dict[int, str]) -> list[list[int]]:
    folded = [hash(fold(name)) for name in names.values()]  # a sieve that is quick and small
    counts = Counter(folded)
    groups = defaultdict(list)
    for (thing, name), key in zip(names.items(), folded):
        if counts[key] > 1:
            groups[name_key(name)].append(thing)
    return [group for group in groups.values() if len(group) > 1]
