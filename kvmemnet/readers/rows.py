"""Rows with named fields (JSON, Parquet, the Hub) to questions."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, get_args

from kvmemnet.errors import InputError
from kvmemnet.readers.babi import members, with_match
from kvmemnet.readers.documents import squad_paragraphs
from kvmemnet.readers.objects import Record, Records, lowered
from kvmemnet.readers.prose import sentences
from kvmemnet.records import Fact, Match, Question


def read_rows(rows: Records, source: str) -> dict[str, list[Question]]:
    """The questions by task; rows that name no task are under ""."""

    @lru_cache(maxsize=8)  # neighbouring rows often ask about one text
    def context(text: str | tuple[str, ...], title: str | None) -> tuple[Fact, ...]:
        parts = sentences(text) if isinstance(text, str) else map(str.strip, text)
        return tuple(Fact(part, source, line, None, title) for line, part in enumerate(parts, 1) if part)

    tasks: dict[str, list[Question]] = {}
    stated = False
    for line, record in rows:
        try:
            for row in _flattened(lowered(record)):
                task = row.get("task")
                stated = stated or "answers" in row or "match" in row
                question = _question(row, context)._replace(source=source, line=line)
                tasks.setdefault("" if task is None else str(task), []).append(question)
        except ValueError as error:
            raise InputError(str(error), source, line) from None
    return tasks if stated else {task: with_match(questions) for task, questions in tasks.items()}


def _question(row: Record, context: Callable[[Any, str | None], tuple[Fact, ...]]) -> Question:
    text = row.get("question")
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f'"question" must hold the text of a question; the fields are {", ".join(row) or "none"}')
    given = _first(row, "answers", "answer", "target")
    spans = isinstance(given, dict) and "text" in given  # SQuAD's layout: alternatives, found in a document
    if spans:
        answers: tuple[str, ...] | None = tuple(dict.fromkeys(_texts(given["text"], "answers")))
    elif isinstance(given, str) and "answers" not in row:
        answers = members(given)
    else:
        answers = None if given is None else _texts(given, "answers")
    match: Any = str(row.get("match") or ("any" if spans else "set")).strip().lower()
    if match not in get_args(Match):
        raise ValueError(f'"match" must be one of {", ".join(get_args(Match))}')
    story = _first(row, "context", "passage", "input")
    title = str(row.get("title") or "").replace("_", " ") if spans else None
    facts = None if story is None else context(story if isinstance(story, str) else _texts(story, "context"), title)
    return Question(text.strip(), facts, answers and tuple(filter(None, answers)), match)


def _first(row: Record, *names: str) -> Any:
    return next((row[name] for name in names if row.get(name) is not None), None)


def _texts(value: Any, name: str) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    if not all(type(item) in (str, int, float) for item in values):
        raise ValueError(f'"{name}" must be a text or a list of texts')
    return tuple(str(item).strip() for item in values)


def _flattened(record: Record) -> Iterator[Record]:
    """The record itself, or the rows of a whole file in SQuAD's nested JSON."""
    if "data" not in record or "question" in record:
        yield record
        return
    try:
        for title, paragraph in squad_paragraphs(record) or [("", {})]:
            if not isinstance(paragraph["context"], str):
                raise TypeError
            for row in paragraph["qas"]:
                answers = {"text": [answer["text"] for answer in row["answers"]]}
                yield row | {"title": title, "context": paragraph["context"], "answers": answers}
    except (KeyError, TypeError):
        raise ValueError("expected SQuAD's layout: data, paragraphs, context, qas, answers") from None
