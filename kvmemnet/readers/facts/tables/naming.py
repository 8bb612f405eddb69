"""What a person would call each row of a table, and how names that repeat are told apart."""

import re
from collections.abc import Iterable

from kvmemnet.readers.words import fold

# Headers only rank the columns whose values could be names, so a table in another language needs none of these.
_NAME = re.compile(r"(full ?|display ?)?name|nom|nombre|nome|naam|namn|navn|nazwa|nazev|имя|название|名 称|姓 名|名 前")
_TITLE = re.compile(r"title|titre|titel|titulo|titolo|tytul|label")
_GIVEN = re.compile(r"(first|given|fore|f) ?names?|first|vorname|prenom|nombre|nome|voornaam|fornamn|imie|имя|name")
_FAMILY = re.compile(
    r"(last|family|sur|l) ?name|last|nachname|name|nom( de famille)?|apellidos?|cognome|sobrenome|achternaam"
    r"|efternamn|nazwisko|фамилия"
)
_ID = re.compile(r"(.* )?(id|no|nr|number|code|sku|key|ref)")
_NUMBER = re.compile(r"[\W\d]*(?:T[\W\d]*Z?)?")  # or a date


class UniqueNames:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.last_number = dict.fromkeys(map(str.casefold, taken), 1)

    def add(self, wanted: str) -> str:
        """The name itself if it is free, or else with the first number that is."""
        name, key = wanted, wanted.casefold()
        while name.casefold() in self.last_number:
            self.last_number[key] += 1
            name = f"{wanted} {self.last_number[key]}"
        self.last_number[name.casefold()] = 1
        return name


def naming_columns(header: list[str], values: list[list[str]], rows: int, table: str) -> list[int]:
    """One column, or those of a given name and a family name. `values` has the filled cells of each column."""
    names = [fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell)) for cell in header]
    ranks = [_rank(name, column, rows, fold(table), not i) for i, (name, column) in enumerate(zip(names, values))]
    best = max(range(len(header)), key=ranks.__getitem__)
    given = [i for i, name in enumerate(names) if _GIVEN.fullmatch(name) and values[i]]
    family = [i for i, name in enumerate(names) if _FAMILY.fullmatch(name) and values[i]]
    pairs = [[first, last] for first in given for last in family if first != last]
    # A column called "name" may hold the whole name already, and a book's title outranks its author's names.
    pairs = [pair for pair in pairs if not any(_holds(values[a], values[b]) for a, b in (pair, pair[::-1]))]
    if pairs and (ranks[best][0] < 5 or best >= min(pairs[0])):
        return min(pairs, key=lambda pair: sum(names[i] == "name" for i in pair))
    return [best]


def _holds(wholes: list[str], parts: list[str]) -> bool:
    return 2 * sum(part in whole and part != whole for whole, part in zip(wholes, parts)) > len(wholes)


def _rank(name: str, values: list[str], rows: int, table: str, leftmost: bool) -> tuple[int, bool]:
    """Higher is better, and ties go to the leftmost column."""
    if not values:
        return -1, False
    distinct = len(set(values)) / rows
    wordy = sum(map(is_name, values)) >= 0.7 * len(values)
    numeric = sum(bool(_NUMBER.fullmatch(value)) for value in values) >= 0.7 * len(values)
    subject = name.removesuffix(" name").removesuffix(" title")
    own = len(subject) > 2 and any(
        word.startswith(subject[:-1]) and len(word) <= len(subject) + 2 for word in table.split()
    )
    if distinct >= 0.5 and not numeric:
        if _NAME.fullmatch(name) or own and (wordy or subject != name):
            return 6, distinct >= 0.8
        if _TITLE.fullmatch(name) and sum(map(len, values)) > 4 * len(values):  # unlike Ms and Dr
            return 5, False
        if wordy and distinct >= 0.8 and not _ID.fullmatch(name):
            return 4, False
        if wordy and leftmost and name:
            return 4 if distinct >= 0.6 else 2, False
    short = sum(map(len, values)) <= 60 * len(values)
    if distinct >= 0.95 and short and name and (leftmost or _ID.fullmatch(name) or not numeric):
        return 3, False
    return (2 if wordy and distinct >= 0.5 else 1 if name else 0), False


def is_name(value: str) -> bool:
    """Short text, as opposed to a number, a measure, a code, an address on the web or a sentence."""
    length, digits = len(value.split()), sum(map(str.isdigit, value))
    code = length == 1 and (digits or len(value) <= 4 and value.isupper() or "@" in value or "://" in value)
    sentence = length > 10 or len(value) > 100 or length > 3 and value.endswith(".")
    measure = length == 2 and value[0].isdigit() and value.split()[1].islower()  # 40 kg, unlike 3 Idiots
    return not (code or sentence or measure) and sum(map(str.isalpha, value)) > digits
