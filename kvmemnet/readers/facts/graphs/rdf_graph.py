"""An RDF graph, held compactly while its things are given names."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
Statement = tuple[int, int, int, int]  # line, subject, predicate, value


class Graph:
    """Nodes are numbered up from 0, and literals down from -1."""

    def __init__(self) -> None:
        self.nodes: dict[str, int] = defaultdict(count().__next__)  # by their spelling: <iri> or _:label
        self.texts: list[str] = []
        self.languages: list[str | None] = []
        self.lines, self.subjects, self.predicates, self.values = (array("i") for _ in range(4))

    def __iter__(self) -> Iterator[Statement]:
        return zip(self.lines, self.subjects, self.predicates, self.values)

    def add(self, line: int, subject: str, predicate: str, value: int) -> None:
        self.lines.append(line)
        self.subjects.append(self.nodes[subject])
        self.predicates.append(self.nodes[predicate])
        self.values.append(value)

    def add_literal(self, text: str, language: str | None) -> int:
        self.texts.append(text)
        self.languages.append(language and sys.intern(language.lower()))
        return -len(self.texts)

    def literal(self, value: int) -> tuple[str, str | None]:
        """Its text and its language."""
        return self.texts[-value - 1], self.languages[-value - 1]


def language_rank(language: str | None) -> tuple[int, str]:
    """Lower is better. Questions are asked in English; other languages go by the alphabet, not the file's order."""
    if language is None or language.partition("-")[0] == "en":
        return 0, ""
    return 1 if language == "mul" else 2, language  # "mul" marks a name that many languages share
