"""The tables of documents as sentences, for the networks that read no cells."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from kvmemnet.memory.facts import Memory
from kvmemnet.memory.store.store import END
from kvmemnet.readers.files import unpacked
from kvmemnet.records import Fact, Relation, RowKey

# The last is for standard input.
_DOCUMENTS = {".md", ".markdown", ".html", ".htm", ".xhtml", ".rst", ".rest", ".docx", ".docm", ".pdf", ".txt", ""}
Wording = Callable[[list[Fact]], str]  # of a row


def in_document(fact: Fact) -> bool:
    """Whether a fact is a cell of a table that stands in a document."""
    return bool(fact.triple and fact.row) and fact.sheet is None and unpacked(fact.source).suffix.lower() in _DOCUMENTS


def document_relations(memory: Memory) -> Iterator[Relation]:
    """The columns of documents' tables, each known by its first cell."""
    for relation in memory.relations():
        if relation.table is not None and any(map(in_document, memory.sample(relation, 1))):
            yield relation


def as_text(facts: Sequence[Fact]) -> Sequence[Fact]:
    """The facts as a model of sentences is trained on them: the rows of documents' tables, and then the rest."""
    cells = [fact for fact in facts if in_document(fact)]
    if not cells:
        return facts
    return [sentence for sentence, _ in row_sentences(cells, as_listed)] + [
        fact for fact in facts if not in_document(fact)
    ]


class DocumentText:
    """Memory's sentences, after those made from the cells of documents' tables. None of the latter is stored."""

    def __init__(self, memory: Memory, wording: Wording) -> None:
        self.memory, self.wording = memory, wording
        self.cells: dict[Fact, list[Fact]] = {}  # those that each made sentence stands for
        self._version = -1
        self._sentences: list[Fact] = []

    @property
    def sentences(self) -> list[Fact]:
        """As `Memory.sentences`, it stays the same list for as long as it only grows."""
        if self._version != self.memory.version:
            self._version, self.cells = self.memory.version, dict(row_sentences(self._held_cells(), self.wording))
            now = [*self.cells, *self.memory.sentences] if self.cells else []
            if now[: len(self._sentences)] == self._sentences:
                self._sentences += now[len(self._sentences) :]
            else:
                self._sentences = now
        return self._sentences if self.cells else self.memory.sentences

    def cited(self, evidence: Iterable[Fact], answers: list[str]) -> list[Fact]:
        """Evidence as memory holds it: for a made sentence, the cells that hold an answer, or else its whole row."""
        found = []
        for fact in evidence:
            cells = self.cells.get(fact, [fact])
            holding = [cell for cell in cells if any(_overlap(_value(cell), answer) for answer in answers)]
            found += holding or cells
        return list(dict.fromkeys(found))

    def _held_cells(self) -> Iterator[Fact]:
        for relation in document_relations(self.memory):
            yield from filter(in_document, self.memory.sample(relation, END))


def row_sentences(cells: Iterable[Fact], wording: Wording) -> Iterator[tuple[Fact, list[Fact]]]:
    """A text for each row, with its cells."""
    rows: dict[RowKey, list[Fact]] = defaultdict(list)
    for cell in cells:
        rows[cell.row_key].append(cell)
    for row in rows.values():
        yield row[0]._replace(text=wording(row), triple=None), row


def as_prose(row: list[Fact]) -> str:
    """For the pretrained reader, which finds more in this wording than in "column: value"."""
    name = row[0].triple[0] if row[0].triple else ""
    others = [(column, value.removesuffix(".")) for column, value in by_column(row).items() if value != name]
    return " ".join(f"The {column} of {name} is {value}." for column, value in others) or name


def as_listed(row: list[Fact]) -> str:
    """For trained models, which then see the same row with or without --format document."""
    return " | ".join(by_column(row).values())


def by_column(row: list[Fact]) -> dict[str, str]:
    """A row's values, with the members of each list together again."""
    members: dict[str, list[str]] = defaultdict(list)
    for _, column, value in (cell.triple for cell in row if cell.triple):
        members[column].append(value)
    return {column: ", ".join(values) for column, values in members.items()}


def _value(fact: Fact) -> str:
    return fact.triple[2] if fact.triple else fact.text


def _overlap(value: str, answer: str) -> bool:
    return answer in value or value in answer
