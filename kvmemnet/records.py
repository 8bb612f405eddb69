"""The records that pass between I, G, O and R."""

from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

Kind = Literal["story", "triples", "document"]
Match = Literal["set", "sequence", "any", "reply"]
Miss = Literal["absent", "not retrieved", "misread", "withheld"]


class Relation(NamedTuple):
    table: str | None  # None for plain triples
    name: str


class RowKey(NamedTuple):
    """Equal for the cells of one row, and for no others."""

    source: str
    table: str | None
    sheet: str | None
    line: int
    row: int


class Fact(NamedTuple):
    """A sentence of a story or a document, a triple, or a cell of a table.

    A cell's triple is its row's name, its column and its value. The cells of a row share their `row_key`,
    and the first of them is the one that names the row.
    """

    text: str
    source: str = ""
    line: int = 0  # of a PDF, the page
    triple: tuple[str, str, str] | None = None  # subject, relation, object
    title: str | None = None  # of the document that holds the sentence, or of the table that holds the cell
    sheet: str | None = None  # of a workbook; in a database, the table
    row: int = 0  # tells apart rows of tables that share a line or a page
    time: str | None = None  # when a note was typed: ISO 8601, with the local offset

    @property
    def row_key(self) -> RowKey:
        return RowKey(self.source, self.title, self.sheet, self.line, self.row)

    @property
    def kind(self) -> Kind:
        return "triples" if self.triple else "story" if self.title is None else "document"

    @property
    def paged(self) -> bool:
        return self.source.lower().removesuffix(".gz").endswith(".pdf")

    @property
    def place(self) -> str:
        """Where a person would look for it."""
        if not (self.source and self.line):
            return self.source
        if self.sheet is not None:
            return f"{self.source}, {self.sheet}, row {self.line}"
        return f"{self.source}, page {self.line}" if self.paged else f"{self.source}:{self.line}"

    def ends(self, backwards: bool) -> tuple[str, str]:
        """Where a step along this triple starts, and where it arrives."""
        subject, _, value = self.triple or ("", "", "")
        return (value, subject) if backwards else (subject, value)

    def to_json(self, id: int | None = None) -> dict[str, Any]:
        record = {"text": self.text, "source": self.source, "line": self.line}
        optional = {"id": id, "page": self.line if self.paged else None, "sheet": self.sheet, "time": self.time}
        return record | {name: value for name, value in optional.items() if value is not None}


class Question(NamedTuple):
    text: str
    context: tuple[Fact, ...] | None = None  # the question's own memory
    answers: tuple[str, ...] | None = None  # None: unlabelled. Empty: memory does not say
    match: Match = "set"
    supporting: tuple[int, ...] = ()  # positions in the context, from 0
    source: str = ""
    line: int = 0

    @property
    def story(self) -> Fact | None:
        """Equal for the questions of one story."""
        return self.context[0] if self.context else None


class QuestionSet(NamedTuple):
    """The questions of one file."""

    name: str
    questions: list[Question]


class Read(NamedTuple):
    """A slot that a hop attended to."""

    key: str
    value: str
    weight: float


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    answers: list[str]  # best first; empty for "I don't know"
    confidence: float
    evidence: list[Fact]
    hops: list[list[Read]] | None = None
    ids: list[int | None] = field(default_factory=list)  # of the evidence; None for a question's own context

    def to_json(self) -> dict[str, Any]:
        record = {
            "question": self.question,
            "answers": self.answers,
            "confidence": round(self.confidence, 4),
            "evidence": [fact.to_json(id) for fact, id in zip_longest(self.evidence, self.ids)],
        }
        if self.hops is not None:
            record["hops"] = [[read._asdict() for read in hop] for hop in self.hops]
        return record


class Progress(NamedTuple):
    """Where a training run stands."""

    step: int
    steps: int
    loss: float
    accuracy: float | None  # on the validation questions, at the latest check


class Mistake(NamedTuple):
    question: Question
    miss: Miss
    found: Answer  # the best guess, even if it was withheld
    given: bool


@dataclass(frozen=True)
class Bin:
    """The guesses whose confidence falls in one tenth of the scale."""

    questions: int
    confidence: float  # their mean
    accuracy: float


@dataclass(frozen=True)
class Coverage:
    """What a threshold would do: the share of questions answered, and the share of those answers that is right."""

    min_confidence: float
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class Report:
    """Shares from 0 to 1. Scores are None when no question has a label."""

    name: str
    questions: int
    abstained: float
    accuracy: float | None = None
    hits_at_1: float | None = None
    f1: float | None = None
    token_f1: float | None = None
    dialogues: float | None = None  # those in which every reply is right; None if there are none
    calibration_error: float | None = None  # None too when nothing was found
    misses: dict[Miss, int] = field(default_factory=dict)
    calibration: list[Bin] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    sets: list["Report"] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda items: {k: v for k, v in items if v or k != "sets"})
