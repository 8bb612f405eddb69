"""Small invented memories: a schema or two, as tables or as triples, with headers and gaps drawn at random."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from kvmemnet.records import Fact, Relation

Spec = dict[str, Any]
TARGETS = {  # the schemas whose rows can be the values of a column of each kind
    "place": ["cities", "countries"],
    "organisation": ["companies"],
}


@dataclass(eq=False)
class Kind:
    """A sort of thing: the rows of a schema, or the values of a column."""

    sort: str  # row, person, place, organisation, date, number, category or text
    nouns: list[str]
    names: list[str]
    out: list["Column"] = field(default_factory=list)
    into: list["Column"] = field(default_factory=list)


@dataclass(eq=False)
class Column:
    spec: Spec  # its wording
    relation: Relation
    subject: Kind
    value: Kind


@cache
def specs() -> dict[str, Spec]:
    files = sorted(Path(__file__).parent.glob("domains/*.toml"))
    return {name: spec for file in files for name, spec in tomllib.loads(file.read_text("utf-8")).items()}


def columns_of(spec: Spec) -> list[Spec]:
    return [column for column in spec.values() if isinstance(column, dict)]


@cache
def phrases(name: str) -> list[str]:
    """Words and pairs of words that questions use. Large memories hold many such names by chance."""
    spec, plain = specs()[name], "what which who the same share other also name of many kind type year person people"
    texts = [text for column in columns_of(spec) for key in ("ask", "nouns", "those") for text in column[key]]
    texts += [plain, *spec["nouns"] * 8, *(noun + "s" for noun in spec["nouns"] * 8)]
    said = [re.findall(r"[a-z]{2,}", text) for text in texts]
    return [" ".join(words[at : at + size]) for words in said for size in (1, 1, 2) for at in range(len(words))]


class World:
    def __init__(self, random: Random) -> None:
        self.random, self.tabled = random, random.random() < 0.55
        self.lower = random.random() < 0.15  # as a dump that lost its capitals
        self.facts: list[Fact] = []
        self.columns: list[Column] = []
        self.naming: dict[Kind, Relation] = {}
        self.ids: dict[Kind, list[str]] = {}
        people = [name for name, spec in specs().items() if spec["person"]]
        name = random.choice(people if random.random() < 0.15 else list(specs()))
        self.rows, joined = self.kind(name), {}
        linking = [c for c in columns_of(specs()[name]) if c["kind"] in ("person", *TARGETS)]
        if linking and random.random() < 0.3:
            sort = random.choice(linking)["kind"]
            other = random.choice([other for other in TARGETS.get(sort, people) if other != name] or people)
            joined[sort] = self.kind(other)
            self.fill(other, joined[sort], {})
        self.fill(name, self.rows, joined)

    def kind(self, name: str) -> Kind:
        spec, random = specs()[name], self.random
        names = list(spec["values"])
        if not spec["person"]:
            names += [phrase.title() for phrase in random.sample(phrases(random.choice(list(specs()))), 2)]
        return Kind("person" if spec["person"] else "row", spec["nouns"], random.sample(names, len(names)))

    def fill(self, name: str, rows: Kind, joined: dict[str, Kind]) -> None:
        spec, random = specs()[name], self.random
        table = random.choice([name, name, spec["nouns"][0], "data", "sheet1"]) if self.tabled else None
        table = table and table + " 2" * any(table == relation.table for relation in self.naming.values())
        cells: list[tuple[int, str, str]] = []
        if table:
            self.naming[rows] = Relation(table, random.choice(spec["keys"]))
            cells += [(row, self.naming[rows].name, key) for row, key in enumerate(rows.names)]
        if table and random.random() < 0.3:
            header, code = random.choice(["id", "code", f"{rows.nouns[0]}_id"]), random.choice(["", "", "A", "XK-"])
            self.ids[rows] = [f"{code}{random.choice([1, 700]) + row}" for row in range(len(rows.names))]
            cells += [(row, header, id) for row, id in enumerate(self.ids[rows])]
        sparse = (random.random() < (0.05 if table else 0.4)) * random.choice([0.4, 0.9])  # the fullest column's share
        mixed = random.random() < 0.5
        guests = [column for other in random.sample(list(specs()), 2) for column in columns_of(specs()[other])]
        guests = random.sample(
            [column for column in guests if column["kind"] != "self"], random.choice([0, 0, 0, 1, 3])
        )
        headers, met = {header for _, header, _ in cells}, list[str]()
        for column in columns_of(spec) + guests:
            header = random.choice(column["names"])
            sort = column["kind"]
            value = rows if sort == "self" else joined.get(sort) or Kind(sort, column["nouns"], list(column["values"]))
            if mixed and value.sort == "person" and not value.out and value is not rows:
                value.names += random.sample(met, min(len(met), random.choice([1, 3])))  # one person, several roles
                met += value.names
            if header in headers:
                continue
            headers.add(header)
            made = Column(column, Relation(table, header), rows, value)
            if not any(column is guest for guest in guests):
                self.columns.append(made)
                rows.out.append(made)
                value.into.append(made)
            filled = 0 if random.random() < 0.04 else random.uniform(0.1, sparse) if sparse else 1
            for row in range(len(rows.names)):
                count = (random.random() < filled) * (random.randint(1, 3) if column["many"] else 1)
                cells += [(row, header, said) for said in random.sample(value.names, min(count, len(value.names)))]
        if random.random() < 0.5:  # names that questions mention by chance
            loose = [c.relation.name for c in rows.out if c.value.sort == "text"] or [random.choice(["notes", "misc"])]
            parts = [word for key in rows.names for word in key.split()[1:]] + met
            chance = random.sample(phrases(name), 30) + random.sample(parts, min(len(parts), 4))
            cells += [(random.randrange(len(rows.names)), loose[0], said.lower()) for said in chance]
            cells += [(-1 - row, loose[0], said) for row, said in enumerate(chance[:5])]
        for row, header, said in sorted(cells, key=lambda cell: (cell[0] < 0, cell[0])):
            subject = rows.names[row] if row >= 0 else random.choice(phrases(name)).title()
            subject, said = (subject.lower(), said.lower()) if self.lower else (subject, said)
            self.facts.append(Fact("", name, row % 100, (subject, header, said), table))
